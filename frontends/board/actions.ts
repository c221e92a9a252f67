import * as v from 'valibot';
import { approve } from '../../commands/approve.ts';
import { continueFork } from '../../commands/continue.ts';
import type { CommonInput, Context, Reply } from '../../commands/core/command.ts';
import { drop } from '../../commands/drop.ts';
import { kill } from '../../commands/kill.ts';
import { resume } from '../../commands/resume.ts';
import { NameSchema } from '../../registry/names.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { PATIENCE_MS } from './patience.ts';

/** All that a page may ask for. None sets a fork's terms, consumes a result or reaches another run. */
const ActionSchema = v.variant('command', [
  v.strictObject({
    command: v.literal('approve'),
    job: v.string(),
    request: v.string(),
    deny: v.boolean(),
  }),
  v.strictObject({ command: v.literal('kill'), jobs: v.array(v.string()) }),
  v.strictObject({ command: v.literal('resume') }),
  v.strictObject({ command: v.literal('drop'), names: v.array(NameSchema), undo: v.boolean() }),
  v.strictObject({ command: v.literal('continue'), name: NameSchema, prompt: v.string() }),
]);
export type Action = v.InferOutput<typeof ActionSchema>;

const COMMANDS = { approve, kill, resume, drop, continue: continueFork };

/** @param pressedAt By the server's clock. */
export function perform(
  given: unknown,
  pressedAt: number,
  run: CommonInput,
  context: Context,
): Promise<Reply<object>> {
  if (!v.is(ActionSchema, given)) throw usageError('board', 'The board has no such action.');
  // A request waits in the socket of a suspended board, long after the person has given up on it.
  const isFresh = Math.abs(Date.now() - pressedAt) <= PATIENCE_MS;
  if (!isFresh) {
    throw new ForksError(
      'press_expired',
      'The press reached the board too late, so nothing was done.',
      'Press again if you still want it.',
    );
  }
  const { command, ...input } = given;
  return COMMANDS[command].execute({ ...input, ...run }, context);
}
