import * as v from 'valibot';
import { approve } from '../../commands/approve.ts';
import type { CommonInput, Context, Reply } from '../../commands/core/command.ts';
import { kill } from '../../commands/kill.ts';
import { resume } from '../../commands/resume.ts';
import { usageError } from '../../system/errors.ts';

/** All that a page may ask for. None starts new work, consumes a result or reaches another run. */
const ActionSchema = v.variant('command', [
  v.strictObject({
    command: v.literal('approve'),
    job: v.string(),
    request: v.string(),
    deny: v.boolean(),
  }),
  v.strictObject({ command: v.literal('kill'), jobs: v.array(v.string()) }),
  v.strictObject({ command: v.literal('resume') }),
]);
export type Action = v.InferOutput<typeof ActionSchema>;

const COMMANDS = { approve, kill, resume };

export function perform(
  given: unknown,
  run: CommonInput,
  context: Context,
): Promise<Reply<object>> {
  if (!v.is(ActionSchema, given)) throw usageError('board', 'The board has no such action.');
  const { command, ...input } = given;
  return COMMANDS[command].execute({ ...input, ...run }, context);
}
