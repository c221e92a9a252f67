// A loopback gateway in front of the simulator, which alters requests and responses as real ones do.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * `request` may change the parsed body, or return `{ status, body }` to answer by itself.
 * `events` may change the parsed events of a streamed response, whose start then comes `pauseMs`
 * before the rest.
 */
export async function startGateway(t, upstream) {
  const gateway = { url: '', bodies: [], pauseMs: 0, request(_body) {}, events(_events) {} };
  const server = createServer(async (request, response) => {
    const sent = await text(request);
    if (request.method !== 'POST') return response.writeHead(404).end();
    const body = JSON.parse(sent);
    gateway.bodies.push(structuredClone(body));
    const own = gateway.request(body);
    if (own) {
      response.writeHead(own.status, { 'content-type': 'application/json' });
      return response.end(JSON.stringify(own.body));
    }
    const reply = await fetch(upstream + request.url, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    const type = reply.headers.get('content-type');
    response.writeHead(reply.status, { 'content-type': type });
    const content = await reply.text();
    if (type !== 'text/event-stream') return response.end(content);
    const events = [...content.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
    gateway.events(events);
    for (const event of events) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      if (event.type === 'message_start') await sleep(gateway.pauseMs);
    }
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  gateway.url = `http://127.0.0.1:${server.address().port}`;
  return gateway;
}

/** As LiteLLM and vLLM do: zeros when the message starts, and every count at its end. */
export function countLate(events) {
  const { message } = events.find(({ type }) => type === 'message_start');
  const delta = events.find(({ type }) => type === 'message_delta');
  delta.usage = { ...message.usage, ...delta.usage };
  message.usage = { input_tokens: 0, output_tokens: 0 };
}
