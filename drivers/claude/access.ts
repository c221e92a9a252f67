import type { Call } from '../core/driver.ts';
import { permissions } from './permissions.ts';

/** Translates what a call may do into Claude Code's flags. None of them changes the prefix. */
export function accessArgs(call: Call): string[] {
  const { permission_mode: mode, ask } = call.settings;
  return [
    ...['--permission-mode', mode ?? (ask ? 'manual' : 'dontAsk')],
    ...(ask ? ['--permission-prompt-tool', 'stdio'] : []),
    // As JSON, because the flags for rules split them at spaces and commas.
    ...['--settings', JSON.stringify({ permissions: permissions(call) })],
  ];
}
