import type { Call } from '../core/driver.ts';
import { permissions } from './permissions.ts';
import { JOB_SETTINGS } from './project.ts';
import { sandboxSettings } from './sandbox.ts';

/** Translates what a call may do into Claude Code's flags. None of them changes the prefix. */
export function accessArgs(call: Call): string[] {
  const { permission_mode: mode, ask } = call.settings;
  const { sandbox } = call.access;
  const { effort } = call.profile;
  // This variable, in the environment or in the user's settings, would beat --effort.
  const env = effort === null ? undefined : { CLAUDE_CODE_EFFORT_LEVEL: effort };
  const settings = {
    ...JOB_SETTINGS,
    env,
    permissions: permissions(call),
    sandbox: sandbox ? sandboxSettings(call, sandbox) : undefined,
  };
  return [
    ...['--permission-mode', mode ?? (ask ? 'manual' : 'dontAsk')],
    ...(ask ? ['--permission-prompt-tool', 'stdio'] : []),
    // As JSON, because the flags for rules split them at spaces and commas.
    ...['--settings', JSON.stringify(settings)],
  ];
}
