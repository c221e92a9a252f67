import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { CommonInput, Context } from '../../commands/core/command.ts';
import { ForksError, messageOf } from '../../system/errors.ts';
import { admit } from './guard.ts';
import { sendError } from './http.ts';
import { createRoutes } from './routes.ts';

const LOOPBACK = '127.0.0.1';
const TOKEN_BYTES = 24;

export interface Board {
  /** The page's address, with the token that everything on it needs. */
  url: string;
  close(): Promise<void>;
}

/** Serves a run, which need not exist yet, until `close` is called. */
export async function startBoard(
  { run, port = 0 }: CommonInput & { port?: number },
  context: Context,
): Promise<Board> {
  const token = randomBytes(TOKEN_BYTES).toString('hex');
  const routes = await createRoutes({ run }, context);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams } = admit(request, token);
    const route = routes.get(`${request.method} ${pathname}`);
    if (!route) {
      throw new ForksError('not_found', 'The board has no such page.', 'Open its address again.');
    }
    await route({ request, response, query: searchParams });
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => sendError(response, error));
  });
  return {
    url: `http://${LOOPBACK}:${await listen(server, port)}/?token=${token}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      // Event streams never end by themselves.
      server.closeAllConnections();
      await closed;
    },
  };
}

async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (error) {
    throw new ForksError(
      'port_unavailable',
      `The board cannot listen on port ${port}: ${messageOf(error)}.`,
      'Choose another with --port, or leave that out to get a free one.',
    );
  }
  const address = server.address();
  return typeof address === 'object' && address ? address.port : port;
}
