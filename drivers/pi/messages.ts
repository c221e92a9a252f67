// The messages that pi both prints and saves.
import * as v from 'valibot';
import { LONG_TTL_S, SHORT_TTL_S } from '../../registry/prices.ts';
import type { ResponseEvent } from '../core/events.ts';
import { AmountSchema, lenient } from '../core/lenient.ts';
import { openAiTtlS } from '../core/openai-cache.ts';

export const UsageSchema = v.object({
  input: AmountSchema,
  output: AmountSchema,
  cacheRead: AmountSchema,
  cacheWrite: AmountSchema,
  cacheWrite1h: AmountSchema,
  cost: lenient(v.object({ total: AmountSchema })),
});
export type WireUsage = v.InferOutput<typeof UsageSchema>;

export const ContentSchema = v.fallback(
  v.array(v.object({ type: v.string(), text: lenient(v.string()) })),
  [],
);

export const AssistantSchema = v.object({
  role: v.literal('assistant'),
  provider: v.string(),
  model: v.string(),
  api: lenient(v.string()),
  content: ContentSchema,
  usage: UsageSchema,
  stopReason: v.string(),
  errorMessage: lenient(v.string()),
});
export type Assistant = v.InferOutput<typeof AssistantSchema>;

export function textOf(content: v.InferOutput<typeof ContentSchema>): string {
  return content.flatMap(({ type, text }) => (type === 'text' && text) || []).join('\n');
}

export function responseEvent(id: string, message: Assistant, wire = message.usage): ResponseEvent {
  const usage = {
    input_tokens: wire.input ?? 0,
    cache_read_tokens: wire.cacheRead ?? 0,
    cache_write_tokens: wire.cacheWrite ?? 0,
    output_tokens: wire.output ?? 0,
  };
  const model = `${message.provider}/${message.model}`;
  return { type: 'response', id, model, usage, ttlS: ttlOf(message, wire), fromSubagent: false };
}

function ttlOf({ api, model }: Assistant, { cacheWrite, cacheWrite1h }: WireUsage): number | null {
  if (api?.endsWith('-responses')) return openAiTtlS(model);
  if (cacheWrite1h) return LONG_TTL_S;
  return cacheWrite ? SHORT_TTL_S : null;
}
