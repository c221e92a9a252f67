import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { errorBody } from '../../commands/core/envelope.ts';
import { usageError } from '../../system/errors.ts';
import type { StreamFailure } from './protocol.ts';

const MAX_BODY_BYTES = 32_768;
const RECONNECT_MS = 1000;

const STATUS_OF_ERROR: Record<string, number> = {
  forbidden: 403,
  child_refused: 403,
  not_found: 404,
  internal: 500,
};

export const LOCKED_DOWN =
  "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

export function writeHead(
  response: ServerResponse,
  status: number,
  type: string,
  policy = LOCKED_DOWN,
): ServerResponse {
  return response.writeHead(status, {
    'content-type': `${type}; charset=utf-8`,
    'content-security-policy': policy,
    'cache-control': 'no-store',
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
  });
}

export function sendJson(response: ServerResponse, body: object, status = 200): void {
  writeHead(response, status, 'application/json').end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, error: unknown): void {
  const body = errorBody(error);
  const { code, message, hint } = body.error;
  const status = STATUS_OF_ERROR[code] ?? 400;
  const isForPerson = response.req.headers.accept?.includes('text/html');
  if (response.headersSent) response.destroy();
  else if (isForPerson) writeHead(response, status, 'text/plain').end(`${message}\n${hint}\n`);
  else sendJson(response, body, status);
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const bytes = Number(request.headers['content-length'] ?? Number.POSITIVE_INFINITY);
  if (bytes > MAX_BODY_BYTES) {
    throw usageError(
      'board',
      `A request must state its length, of ${MAX_BODY_BYTES} bytes at most.`,
    );
  }
  return json(request).catch(() => {
    throw usageError('board', 'The request is not JSON.');
  });
}

/**
 * Sends each message as a server-sent event, no faster than the reader takes them. A failure is
 * the last message: the browser then connects again by itself, so the page recovers with the run.
 */
export async function sendEvents(
  response: ServerResponse,
  produce: (closed: AbortSignal) => AsyncIterable<object>,
): Promise<void> {
  const closed = new AbortController();
  response.once('close', () => closed.abort());
  const send = (message: object) => response.write(`data: ${JSON.stringify(message)}\n\n`);

  writeHead(response, 200, 'text/event-stream').write(`retry: ${RECONNECT_MS}\n\n`);
  try {
    for await (const message of produce(closed.signal)) {
      if (!send(message)) await once(response, 'drain', { signal: closed.signal });
    }
  } catch (error) {
    send({ type: 'failure', error: errorBody(error).error } satisfies StreamFailure);
  }
  response.end();
}
