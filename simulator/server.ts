import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { countMessageTokens, createMessage } from './anthropic/messages.ts';
import { sendJson } from './model/http.ts';
import { World } from './model/world.ts';
import { createResponse } from './openai/responses.ts';

type Route = (world: World, body: unknown, response: ServerResponse) => void | Promise<void>;

const ROUTES: Record<string, Route> = {
  '/v1/messages': createMessage,
  '/v1/messages/count_tokens': countMessageTokens,
  '/v1/responses': createResponse,
};

export interface Simulator {
  url: string;
  world: World;
  close(): Promise<void>;
}

/** Starts the simulated model API on a free loopback port. */
export async function startSimulator(): Promise<Simulator> {
  const world = new World();
  const server = createServer((request, response) => {
    serve(world, request, response).catch((error: unknown) => refuse(response, 400, String(error)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('The server has no port.');
  return {
    url: `http://127.0.0.1:${address.port}`,
    world,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function serve(world: World, request: IncomingMessage, response: ServerResponse) {
  const { pathname } = new URL(request.url ?? '/', 'http://simulator');
  const route = request.method === 'POST' ? ROUTES[pathname] : undefined;
  if (route) await route(world, await json(request), response);
  else if (request.method === 'HEAD') response.end();
  else refuse(response, 404, `No route for ${request.method} ${pathname}`);
}

function refuse(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else
    sendJson(response, status, {
      type: 'error',
      error: { type: 'invalid_request_error', message },
    });
}
