import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { sendEvent, sendJson } from '../model/http.ts';
import { countTokens, type Reply, replyText } from '../model/script.ts';
import type { World } from '../model/world.ts';
import { placeBreakpoints } from './breakpoints.ts';
import { type CacheUse, useCache } from './cache.ts';
import { objectionToRequest } from './limits.ts';
import { charactersPerToken, listPrice } from './models.ts';
import { type MessagesRequest, prefixesOf, RequestSchema, shellToolOf, turnOf } from './request.ts';

const NO_CHARGE = { inputTokens: 0, readTokens: 0, writtenTokens: 0, outputTokens: 0, costUsd: 0 };

type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: Record<string, unknown> };

/** `POST /v1/messages/count_tokens` */
export function countMessageTokens(_world: World, body: unknown, response: ServerResponse): void {
  const prefixes = prefixesOf(v.parse(RequestSchema, body));
  sendJson(response, 200, { input_tokens: prefixes.at(-1)?.tokens ?? 0 });
}

/** `POST /v1/messages` */
export async function createMessage(world: World, body: unknown, response: ServerResponse) {
  const request = v.parse(RequestSchema, body);
  const { model } = request;
  const turn = turnOf(request);
  const refuse = ({ status, type, message, headers }: NonNullable<Reply['error']>) => {
    world.charges.push({ model, ...turn, status, ...NO_CHARGE });
    sendJson(response, status, { type: 'error', error: { type, message } }, headers);
  };

  const prefixes = placeBreakpoints(world, request, prefixesOf(request));
  if (typeof prefixes === 'string') {
    return refuse({ status: 400, type: 'invalid_request_error', message: prefixes });
  }
  const objection = objectionToRequest(request, prefixes);
  if (objection) return refuse({ status: 400, type: 'invalid_request_error', message: objection });
  const reply = world.replyTo(turn);
  if (reply.error) return refuse(reply.error);

  const content = contentOf(reply, request);
  const outputTokens = countTokens(JSON.stringify(content), charactersPerToken(model));
  const cache = useCache(world, prefixes);
  world.charges.push({ model, ...turn, status: 200, ...bill(request, cache, outputTokens) });
  await sleep(world.latencyMs);
  cache.publish();

  const stopReason = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  const message = { id: uniqueId('msg'), type: 'message', role: 'assistant', model };
  if (!request.stream) {
    const usage = usageOf(request, cache, outputTokens);
    sendJson(response, 200, { ...message, content, stop_reason: stopReason, usage }, reply.headers);
    return;
  }

  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  sendEvent(response, 'message_start', {
    message: { ...message, content: [], stop_reason: null, usage: usageOf(request, cache, 1) },
  });
  await world.passGate(reply.gate);
  for (const [index, block] of content.entries()) streamBlock(response, block, index);
  await world.passGate(reply.closingGate);
  sendEvent(response, 'message_delta', {
    delta: { stop_reason: stopReason, stop_sequence: null },
    usage: { output_tokens: outputTokens },
  });
  sendEvent(response, 'message_stop', {});
  response.end();
}

function contentOf(reply: Reply, request: MessagesRequest): ContentBlock[] {
  const shellTool = shellToolOf(request);
  const shell =
    reply.shell === undefined ? [] : [{ name: shellTool, input: { command: reply.shell } }];
  const { mcp } = reply;
  const served = mcp ? [{ name: `mcp__${mcp.server}__${mcp.name}`, input: mcp.input }] : [];
  const calls = [...(reply.tools ?? []), ...shell, ...served].map(
    (call): ContentBlock => ({ type: 'tool_use', id: uniqueId('toolu'), ...call }),
  );
  const text =
    replyText(reply, charactersPerToken(request.model)) || (calls.length === 0 ? 'OK' : '');
  return text ? [{ type: 'text', text }, ...calls] : calls;
}

function streamBlock(response: ServerResponse, block: ContentBlock, index: number): void {
  const [empty, delta] =
    block.type === 'text'
      ? [{ text: '' }, { type: 'text_delta', text: block.text }]
      : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
  sendEvent(response, 'content_block_start', { index, content_block: { ...block, ...empty } });
  sendEvent(response, 'content_block_delta', { index, delta });
  sendEvent(response, 'content_block_stop', { index });
}

function usageOf(
  request: MessagesRequest,
  { uncached, read, written }: CacheUse,
  outputTokens: number,
) {
  return {
    input_tokens: uncached,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written['5m'] + written['1h'],
    cache_creation: {
      ephemeral_5m_input_tokens: written['5m'],
      ephemeral_1h_input_tokens: written['1h'],
    },
    output_tokens: outputTokens,
    service_tier: 'standard',
    speed: request.speed,
    inference_geo: request.inference_geo,
  };
}

function bill(
  request: MessagesRequest,
  { uncached, read, written }: CacheUse,
  outputTokens: number,
) {
  const price = listPrice(request.model, uncached + read + written['5m'] + written['1h']);
  const factor = (request.speed === 'fast' ? 2 : 1) * (request.inference_geo === 'us' ? 1.1 : 1);
  const inputEquivalent = uncached + written['5m'] * 1.25 + written['1h'] * 2;
  return {
    inputTokens: uncached,
    readTokens: read,
    writtenTokens: written['5m'] + written['1h'],
    outputTokens,
    costUsd:
      (factor * (inputEquivalent * price.input + read * price.read + outputTokens * price.output)) /
      1e6,
  };
}

function uniqueId(kind: string): string {
  return `${kind}_${randomUUID().replaceAll('-', '').slice(0, 24)}`;
}
