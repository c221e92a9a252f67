// A command that a reply suggests must reach the run that the caller chose.

import { ForksError } from '../../system/errors.ts';
import { quoteForShell } from '../../system/shell-quote.ts';

const SUGGESTED_COMMAND = /`forks [a-z][^`]*`/g;
/** The fields in which forks gives advice. */
const ADVICE = new Set(['hint', 'message', 'detail', 'warnings', 'omitted']);
/** The fields in which an agent or a task list chooses the keys. */
const FOREIGN = new Set(['output', 'task', 'input', 'rows', 'fields']);

export function runFlag(given: string | undefined): string {
  return given === undefined ? '' : ` --run ${quoteForShell(given)}`;
}

export function withRunFlag(advice: string, flag: string): string {
  return advice.replace(SUGGESTED_COMMAND, (command) =>
    command.includes(' --run ') ? command : `${command.slice(0, -1)}${flag}\``,
  );
}

/** Changes the reply's advice in place. */
function addRunFlag(data: unknown, flag: string): void {
  if (typeof data !== 'object' || data === null) return;
  const flagged = (text: unknown) => (typeof text === 'string' ? withRunFlag(text, flag) : text);
  for (const [key, value] of Object.entries(data)) {
    if (FOREIGN.has(key)) continue;
    if (!ADVICE.has(key)) addRunFlag(value, flag);
    else Reflect.set(data, key, Array.isArray(value) ? value.map(flagged) : flagged(value));
  }
}

/** Runs a command, and has all the advice of its reply or its error name the run. */
export async function inChosenRun<Reply extends { data: unknown }>(
  input: object,
  command: () => Promise<Reply>,
): Promise<Reply> {
  const given = 'run' in input && typeof input.run === 'string' ? input.run : undefined;
  // With --everywhere, advice may be about any run.
  if (given === undefined || ('everywhere' in input && input.everywhere)) return command();
  const flag = runFlag(given);
  const reply = await command().catch((error: unknown) => {
    if (!(error instanceof ForksError)) throw error;
    throw Object.assign(error, { hint: withRunFlag(error.hint, flag) });
  });
  addRunFlag(reply.data, flag);
  return reply;
}
