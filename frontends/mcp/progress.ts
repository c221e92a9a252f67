import type { ServerContext } from '@modelcontextprotocol/server';
import type { Context } from '../../commands/core/command.ts';

/** Progress also tells a client that the call is alive, so it is repeated when nothing changes. */
const REPEAT_MS = 10_000;

/** Undefined if the client did not ask for progress. */
export function progressReporter({ mcpReq }: ServerContext): Context['progress'] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;

  let last = { progress: 0, message: '', at: 0 };
  return ({ message: state, done, total }) => {
    const message = `${done} of ${total} done: ${state}`;
    if (message === last.message && performance.now() - last.at < REPEAT_MS) return;
    // MCP wants a figure that rises every time, which the number of finished jobs does not.
    last = { progress: last.progress + 1, message, at: performance.now() };
    const params = { progressToken, progress: last.progress, message };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}
