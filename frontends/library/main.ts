import { resolve } from 'node:path';
import type { Command, Context } from '../../commands/core/command.ts';
import { COMMANDS } from '../../commands/table.ts';
import { toForksError, usageError } from '../../system/errors.ts';
import { bodyWithExitCode, withDefaults } from './in-process.ts';
import type { CallOptions, ForksOptions } from './index.js';

export { ForksError } from '../../system/errors.ts';

/** One method for each command. Their types are in commands.d.ts, which the same table yields. */
export function createForks({ run, cwd = '.', env = process.env }: ForksOptions = {}) {
  const place = { cwd: resolve(cwd), env, stdin: null };
  const methodFor =
    (command: Command) =>
    async (input: unknown = {}, { signal, onProgress, onLine }: CallOptions = {}) => {
      if (typeof input !== 'object' || input === null || Array.isArray(input)) {
        throw usageError(command.name, `${command.name}() takes an object of named inputs.`);
      }
      // The caps on a reply spare a model's context. A program wants all of it.
      const whole = withDefaults(command, input, { run, full: true });
      return call(command, whole, { ...place, signal, progress: onProgress, emit: onLine });
    };
  return Object.fromEntries(COMMANDS.map((command) => [command.name, methodFor(command)]));
}

async function call(command: Command, input: object, context: Context): Promise<unknown> {
  const { signal } = context;
  signal?.throwIfAborted();
  const reply = await command.execute(input, context).catch((error: unknown) => {
    throw signal?.aborted && error === signal.reason ? error : toForksError(error);
  });

  if (reply.afterDelivery) {
    // A caller that has aborted is not listening, so its results stay for the next wait.
    const isListening = !signal?.aborted;
    // If this fails, the claim lapses with this process: a result may repeat, but none is lost.
    await reply.afterDelivery(isListening).catch(() => {});
    if (!isListening) throw signal?.reason;
  }
  // As on the command line, a field without a value is absent.
  return JSON.parse(JSON.stringify(bodyWithExitCode(reply)));
}
