import type { Call } from '../core/driver.ts';
import { writeOptionGuard } from './option-guard.ts';
import { permissions } from './permissions.ts';
import { JOB_SETTINGS } from './project.ts';
import { sandboxSettings } from './sandbox.ts';
import { isShellName, withheldFromCommands, writeShellScript } from './shell-script.ts';
import { writeGuardHooks } from './write-guard.ts';

/** Translates what a call may do into Claude Code's flags. None of them changes the prefix. */
export function accessArgs(call: Call): string[] {
  const { permission_mode: mode, ask } = call.settings;
  const { sandbox } = call.access;
  const { effort } = call.profile;
  const rules = permissions(call);
  const deniesReading = rules.deny.some((rule) => rule.startsWith('Read('));
  const guard = writeOptionGuard(call, deniesReading);
  const withheld = withheldFromCommands(call);
  // Neither a shell nor the sandbox can remove a variable whose name is no identifier.
  const emptied = withheld.filter((name) => !isShellName(name)).map((name) => [name, '']);
  const settings = {
    ...JOB_SETTINGS,
    hooks: { ...JOB_SETTINGS.hooks, ...writeGuardHooks(call) },
    env: {
      ...Object.fromEntries(emptied),
      CLAUDE_ENV_FILE: writeShellScript(call, withheld, guard.folder),
      // This variable, in the environment or in the user's settings, would beat --effort.
      CLAUDE_CODE_EFFORT_LEVEL: effort ?? undefined,
    },
    permissions: { ...rules, deny: [...rules.deny, ...guard.denials] },
    sandbox: sandbox ? sandboxSettings(call, sandbox, withheld.filter(isShellName)) : undefined,
  };
  return [
    ...['--permission-mode', mode ?? (ask ? 'manual' : 'dontAsk')],
    ...(ask ? ['--permission-prompt-tool', 'stdio'] : []),
    // As JSON, because the flags for rules split them at spaces and commas.
    ...['--settings', JSON.stringify(settings)],
  ];
}
