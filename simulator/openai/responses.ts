import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { sendEvent, sendJson } from '../model/http.ts';
import { countTokens, type Reply, replyText, type ToolCall } from '../model/script.ts';
import type { World } from '../model/world.ts';
import { type CacheUse, useCache } from './cache.ts';
import { isCodeMode, prefixesOf, RequestSchema, turnOf } from './request.ts';

/** Prices are in USD per million tokens. A null `write`: writes are neither reported nor dearer. */
interface Terms {
  input: number;
  read: number;
  write: number | null;
  output: number;
  ttlMinutes: number;
}

/** Apart from the product's table, so that tests compare two sources. */
const TERMS: Record<string, Terms> = {
  'gpt-6.3-astra': { input: 8, read: 0.4, write: 10, output: 40, ttlMinutes: 30 },
  'gpt-6.1-sol': { input: 2, read: 0.1, write: 2.5, output: 10, ttlMinutes: 30 },
  'gpt-5.5': { input: 5, read: 0.5, write: null, output: 30, ttlMinutes: 5 },
};
const FREE: Terms = { input: 0, read: 0, write: 0, output: 0, ttlMinutes: 30 };
const NO_TOKENS = { total: 0, read: 0, written: 0 };

/** The longest that Codex waits for a command before it hands the turn back to the model. */
const WAIT = { yield_time_ms: 30_000 };

/** `POST /v1/responses` */
export async function createResponse(world: World, body: unknown, response: ServerResponse) {
  const request = v.parse(RequestSchema, body);
  const { model } = request;
  const terms = TERMS[model] ?? FREE;
  const turn = turnOf(request);
  const reply = world.replyTo(turn);

  if (reply.error) {
    const { status, type, message, headers } = reply.error;
    world.charges.push({ model, ...turn, status, ...bill(terms, NO_TOKENS, 0) });
    sendJson(response, status, { error: { type, code: type, message } }, headers);
    return;
  }

  const items = itemsOf(reply, isCodeMode(request));
  const cache = useCache(world, prefixesOf(request), terms.ttlMinutes * 60_000);
  const charge = bill(terms, cache, countTokens(JSON.stringify(items)));
  world.charges.push({ model, ...turn, status: 200, ...charge });
  await sleep(world.latencyMs);
  cache.publish();

  const id = uniqueId('resp');
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  sendEvent(response, 'response.created', { response: { id, model } });
  await world.passGate(reply.gate);
  for (const item of items) sendEvent(response, 'response.output_item.done', { item });
  const usage = {
    input_tokens: cache.total,
    input_tokens_details: { cached_tokens: cache.read, cache_write_tokens: charge.writtenTokens },
    output_tokens: charge.outputTokens,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: cache.total + charge.outputTokens,
  };
  sendEvent(response, 'response.completed', { response: { id, model, usage } });
  response.end();
}

function itemsOf(reply: Reply, inCodeMode: boolean): object[] {
  const calls: object[] = (reply.tools ?? []).map(functionCall);
  if (reply.shell !== undefined) calls.push(shellCall(reply.shell, inCodeMode));
  if (reply.mcp) calls.push(mcpCall(reply.mcp, inCodeMode));
  const text = replyText(reply) || (calls.length === 0 ? 'OK' : '');
  const content = [{ type: 'output_text', text }];
  const message = { type: 'message', id: uniqueId('msg'), role: 'assistant', content };
  return text ? [message, ...calls] : calls;
}

function shellCall(cmd: string, inCodeMode: boolean): object {
  const input = { cmd, ...WAIT };
  if (!inCodeMode) return functionCall({ name: 'exec_command', input });
  return scriptCall(`(await tools.exec_command(${JSON.stringify(input)})).output`);
}

function mcpCall({ server, name, input }: NonNullable<Reply['mcp']>, inCodeMode: boolean): object {
  if (!inCodeMode) return { ...functionCall({ name, input }), namespace: `mcp__${server}` };
  return scriptCall(`await tools.mcp__${server}__${name}(${JSON.stringify(input)})`);
}

function scriptCall(expression: string): object {
  const script = `// @exec: ${JSON.stringify(WAIT)}\ntext(${expression});`;
  return { type: 'custom_tool_call', call_id: uniqueId('call'), name: 'exec', input: script };
}

function functionCall({ name, input }: ToolCall): object {
  const call = { type: 'function_call', call_id: uniqueId('call') };
  return { ...call, name, arguments: JSON.stringify(input) };
}

function bill(terms: Terms, cache: Omit<CacheUse, 'publish'>, outputTokens: number) {
  const writtenTokens = terms.write === null ? 0 : cache.written;
  const inputTokens = cache.total - cache.read - writtenTokens;
  const perMillion =
    inputTokens * terms.input +
    cache.read * terms.read +
    writtenTokens * (terms.write ?? 0) +
    outputTokens * terms.output;
  const costUsd = perMillion / 1e6;
  return { inputTokens, readTokens: cache.read, writtenTokens, outputTokens, costUsd };
}

function uniqueId(kind: string): string {
  return `${kind}_${randomUUID().replaceAll('-', '')}`;
}
