import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { sendEvent, sendJson } from '../model/http.ts';
import { countTokens, type Reply, replyText, type ToolCall } from '../model/script.ts';
import type { World } from '../model/world.ts';
import { type CacheUse, useCache } from './cache.ts';
import {
  CHARACTERS_PER_TOKEN,
  isCodeMode,
  offersBash,
  prefixesOf,
  RequestSchema,
  type ResponsesRequest,
  turnOf,
} from './request.ts';
import { objectionToSchema } from './strict-schema.ts';

/** Prices are in USD per million tokens. A null `write`: writes are neither reported nor dearer. */
interface Terms {
  input: number;
  read: number;
  write: number | null;
  output: number;
  /** How many times dearer the fast tier is. */
  fast: number;
  ttlMinutes: number;
}

/** Apart from the product's table, so that tests compare two sources. */
const TERMS: Record<string, Terms> = {
  'gpt-6.3-astra': { input: 8, read: 0.4, write: 10, output: 40, fast: 2, ttlMinutes: 30 },
  'gpt-6.1-sol': { input: 2, read: 0.1, write: 2.5, output: 10, fast: 2, ttlMinutes: 30 },
  'gpt-5.5': { input: 5, read: 0.5, write: null, output: 30, fast: 2.5, ttlMinutes: 5 },
};
const FREE: Terms = { input: 0, read: 0, write: 0, output: 0, fast: 1, ttlMinutes: 30 };
const NO_TOKENS = { total: 0, read: 0, written: 0 };
/** A longer prompt makes its whole request dearer, by these factors. */
const LONG_PROMPT = { aboveTokens: 272_000, input: 2, output: 1.5 };

/** The longest that Codex waits for a command before it hands the turn back to the model. */
const WAIT = { yield_time_ms: 30_000 };

/** `POST /v1/responses` */
export async function createResponse(world: World, body: unknown, response: ServerResponse) {
  const request = v.parse(RequestSchema, body);
  const { model, service_tier: tier } = request;
  const terms = TERMS[model] ?? FREE;
  const turn = turnOf(request);
  const reply = refusalOf(request) ?? world.replyTo(turn);

  if (reply.error) {
    const { status, type, message, headers } = reply.error;
    world.charges.push({ model, ...turn, status, ...bill(terms, tier, NO_TOKENS, 0) });
    sendJson(response, status, { error: { type, code: type, message } }, headers);
    return;
  }

  const items = itemsOf(reply, request);
  const cache = useCache(world, prefixesOf(request), terms.ttlMinutes * 60_000);
  const charge = bill(terms, tier, cache, countTokens(JSON.stringify(items), CHARACTERS_PER_TOKEN));
  world.charges.push({ model, ...turn, status: 200, ...charge });
  await sleep(world.latencyMs);
  cache.publish();

  const id = uniqueId('resp');
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  sendEvent(response, 'response.created', { response: { id, model } });
  await world.passGate(reply.gate);
  for (const item of items) sendEvent(response, 'response.output_item.done', { item });
  await world.passGate(reply.closingGate);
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

function refusalOf({ text }: ResponsesRequest): Reply | null {
  const objection = text?.format?.strict ? objectionToSchema(text.format.schema) : null;
  if (objection === null) return null;
  const message = `Invalid schema for response_format: ${objection}`;
  return { error: { status: 400, type: 'invalid_json_schema', message } };
}

function itemsOf(reply: Reply, request: ResponsesRequest): object[] {
  const calls: object[] = (reply.tools ?? []).map(functionCall);
  if (reply.shell !== undefined) calls.push(shellCall(reply.shell, request));
  if (reply.mcp) calls.push(mcpCall(reply.mcp, isCodeMode(request)));
  const text = replyText(reply, CHARACTERS_PER_TOKEN) || (calls.length === 0 ? 'OK' : '');
  const content = [{ type: 'output_text', text }];
  const message = { type: 'message', id: uniqueId('msg'), role: 'assistant', content };
  return text ? [message, ...calls] : calls;
}

function shellCall(cmd: string, request: ResponsesRequest): object {
  if (offersBash(request)) return functionCall({ name: 'bash', input: { command: cmd } });
  const input = { cmd, ...WAIT };
  if (!isCodeMode(request)) return functionCall({ name: 'exec_command', input });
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

function bill(terms: Terms, tier: string, cache: Omit<CacheUse, 'publish'>, outputTokens: number) {
  const writtenTokens = terms.write === null ? 0 : cache.written;
  const inputTokens = cache.total - cache.read - writtenTokens;
  const input =
    inputTokens * terms.input + cache.read * terms.read + writtenTokens * (terms.write ?? 0);
  const byLength = cache.total > LONG_PROMPT.aboveTokens ? LONG_PROMPT : { input: 1, output: 1 };
  const byTier = { priority: terms.fast, fast: terms.fast, flex: 0.5 }[tier] ?? 1;
  const perMillion = input * byLength.input + outputTokens * terms.output * byLength.output;
  const costUsd = (perMillion * byTier) / 1e6;
  return { inputTokens, readTokens: cache.read, writtenTokens, outputTokens, costUsd };
}

function uniqueId(kind: string): string {
  return `${kind}_${randomUUID().replaceAll('-', '')}`;
}
