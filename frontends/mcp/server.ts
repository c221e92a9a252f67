import { once } from 'node:events';
import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Command, CommonInput, Context } from '../../commands/core/command.ts';
import { errorBody } from '../../commands/core/envelope.ts';
import { COMMANDS } from '../../commands/table.ts';
import { callerVariables } from '../../drivers/caller.ts';
import { packageVersion } from '../../system/package.ts';
import { bodyWithExitCode, withDefaults } from '../library/in-process.ts';
import { Connection } from './connection.ts';
import { progressReporter } from './progress.ts';
import { assertGivesNoTrust, instructions, toolFor } from './tools.ts';

export interface Setup extends Pick<Context, 'cwd' | 'env'> {
  /** Inputs for the calls that do not give them. */
  defaults: CommonInput;
  timeoutS: number;
}

/** Serves one client until it leaves. The jobs that it launched go on. */
export async function serve(setup: Setup): Promise<void> {
  const connection = new Connection();
  const calls = new Calls(connection, setup);
  serveStdio(() => createServer(calls, setup), { transport: connection });
  // This is how clients commonly end a server, and a reply just sent must still be booked.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => connection.close());

  await once(connection.closed, 'abort');
  await calls.finish();
}

function createServer(calls: Calls, { timeoutS }: Setup): McpServer {
  const server = new McpServer(
    { name: 'forks', version: packageVersion() },
    {
      instructions: instructions(timeoutS),
      capabilities: { tools: { listChanged: false } },
    },
  );
  for (const command of COMMANDS) {
    server.registerTool(command.name, toolFor(command), (input, request) =>
      calls.start(command, input, request),
    );
  }
  return server;
}

/** The tool calls of one connection. */
class Calls {
  readonly #connection: Connection;
  readonly #setup: Setup;
  readonly #running = new Set<Promise<unknown>>();
  readonly #deliveries = new Set<Promise<unknown>>();

  constructor(connection: Connection, setup: Setup) {
    this.#connection = connection;
    this.#setup = setup;
  }

  start(command: Command, input: object, request: ServerContext): Promise<CallToolResult> {
    return track(this.#running, this.#run(command, input, request).catch(errorResult));
  }

  /** Waits end by themselves. A kill or a merge must not be left half done. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.#running);
    await Promise.allSettled(this.#deliveries);
  }

  async #run(command: Command, input: object, request: ServerContext): Promise<CallToolResult> {
    assertGivesNoTrust(input);
    const { defaults, ...place } = this.#setup;
    const { id, signal } = request.mcpReq;
    // Until then, the results of the last wait are neither delivered nor free.
    await Promise.allSettled(this.#deliveries);
    signal.throwIfAborted();

    // The server's own variables name the session that started it, which need not be the caller.
    const env = { ...place.env, ...callerVariables(request.mcpReq._meta) };
    const context = { ...place, env, stdin: null, signal, progress: progressReporter(request) };
    const reply = await command.execute(withDefaults(command, input, defaults), context);
    if (reply.afterDelivery) {
      const booked = this.#connection.wasDelivered(id, signal).then(reply.afterDelivery);
      // If this fails, the claim lapses with this process: a result may repeat, but none is lost.
      track(this.#deliveries, booked).catch(() => {});
    }
    const body = bodyWithExitCode(reply);
    return { content: [{ type: 'text', text: JSON.stringify(body) }], structuredContent: body };
  }
}

/** With no structured content, which a client would check against the schema of a reply. */
function errorResult(error: unknown): CallToolResult {
  return { isError: true, content: [{ type: 'text', text: JSON.stringify(errorBody(error)) }] };
}

function track<T>(pending: Set<Promise<unknown>>, work: Promise<T>): Promise<T> {
  pending.add(work);
  return work.finally(() => pending.delete(work));
}
