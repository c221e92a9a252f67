import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { Connection } from '../../frontends/mcp/connection.ts';

const REPLY = { jsonrpc: '2.0', id: 7, result: {} };

async function answeredRequest(reply) {
  const input = new PassThrough();
  const connection = new Connection(input, new PassThrough());
  await connection.start();
  const wasDelivered = connection.wasDelivered(7, new AbortController().signal);
  const sent = connection.send(reply);
  const cancel = (requestId) => {
    const message = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } };
    input.write(`${JSON.stringify(message)}\n`);
    return sent;
  };
  return { wasDelivered, cancel };
}

test('a reply that its cancellation crosses on the wire is not delivered', async () => {
  const { wasDelivered, cancel } = await answeredRequest(REPLY);
  await cancel(7);
  assert.equal(await wasDelivered, false);
});

test('a reply is delivered although another request is cancelled', async () => {
  const { wasDelivered, cancel } = await answeredRequest(REPLY);
  await cancel(8);
  assert.equal(await wasDelivered, true);
});

test('a reply that the SDK replaces with an error is not delivered', async () => {
  const error = { code: -32603, message: 'Internal error' };
  const { wasDelivered } = await answeredRequest({ jsonrpc: '2.0', id: 7, error });
  assert.equal(await wasDelivered, false);
});
