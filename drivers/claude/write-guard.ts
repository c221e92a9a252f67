// Claude Code refuses to overwrite a changed file only if it has Read that file. A fork also knows
// files from its base's prompt.

import { join } from 'node:path';
import { packagePath } from '../../system/package.ts';
import type { Call } from '../core/driver.ts';
import type { ResultLine, WireMessage } from './stream-schema.ts';

/** As bin/write-guard.cjs says it. */
const REFUSAL = 'may have changed since you saw it. Read it again';

export function writeGuardHooks({ access: { knownAsOfMs }, jobDir }: Call) {
  if (knownAsOfMs === undefined) return {};
  const args = [packagePath('bin/write-guard.cjs'), join(jobDir, 'seen'), String(knownAsOfMs)];
  // With `args`, no shell reads the command.
  const hooks = [{ type: 'command', command: process.execPath, args }];
  return {
    PreToolUse: [{ matcher: 'Write', hooks }],
    PostToolUse: [{ matcher: 'Read|Write', hooks }],
  };
}

/** Claude Code lists the hook's refusals as denials, but no permission is missing. */
export class StaleWrites {
  readonly #calls = new Set<string | undefined>();

  see({ content = [] }: WireMessage): void {
    for (const block of content) {
      const isRefusal = block.is_error && JSON.stringify(block.content ?? '').includes(REFUSAL);
      if (isRefusal && block.tool_use_id) this.#calls.add(block.tool_use_id);
    }
  }

  without(result: ResultLine): ResultLine {
    const denials = result.permission_denials?.filter((one) => !this.#calls.has(one.tool_use_id));
    return { ...result, permission_denials: denials };
  }
}
