// The parts of Codex's output and rollouts that forks reads.
import * as v from 'valibot';
import { parseJson } from '../../system/records.ts';
import { AmountSchema, lenient } from '../core/lenient.ts';

const TextSchema = lenient(v.string());

const ItemSchema = v.object({
  type: v.string(),
  text: TextSchema,
  message: TextSchema,
  status: TextSchema,
  command: TextSchema,
  aggregated_output: TextSchema,
  query: TextSchema,
  tool: TextSchema,
  arguments: v.optional(v.unknown()),
  changes: lenient(v.array(v.object({ path: v.string() }))),
});
export type Item = v.InferOutput<typeof ItemSchema>;

const OutputLineSchema = v.variant('type', [
  v.object({ type: v.literal('thread.started'), thread_id: v.string() }),
  v.object({ type: v.literal('item.started'), item: ItemSchema }),
  v.object({ type: v.literal('item.completed'), item: ItemSchema }),
  v.object({ type: v.literal('error'), message: v.string() }),
  v.object({ type: v.literal('turn.completed') }),
  v.object({ type: v.literal('turn.failed'), error: lenient(v.object({ message: TextSchema })) }),
]);
export type OutputLine = v.InferOutput<typeof OutputLineSchema>;

/** `input_tokens` includes those that were read from the cache or written to it. */
export const WireUsageSchema = v.object({
  input_tokens: AmountSchema,
  cached_input_tokens: AmountSchema,
  cache_write_input_tokens: AmountSchema,
  output_tokens: AmountSchema,
});
export type WireUsage = v.InferOutput<typeof WireUsageSchema>;

const WindowSchema = lenient(v.object({ used_percent: AmountSchema, resets_at: AmountSchema }));
const RateLimitsSchema = v.object({ primary: WindowSchema, secondary: WindowSchema });
export type RateLimits = v.InferOutput<typeof RateLimitsSchema>;

const ResponseItemSchema = v.object({
  type: v.string(),
  name: TextSchema,
  input: TextSchema,
  arguments: TextSchema,
  output: lenient(v.union([v.string(), v.array(v.object({ text: TextSchema }))])),
});
export type ResponseItem = v.InferOutput<typeof ResponseItemSchema>;

function record<const Type extends string, Payload extends v.GenericSchema>(
  type: Type,
  payload: Payload,
) {
  return v.object({
    type: v.literal(type),
    timestamp: v.pipe(v.string(), v.isoTimestamp()),
    payload,
  });
}

const RolloutLineSchema = v.variant('type', [
  record('session_meta', v.object({ id: v.string(), cli_version: TextSchema })),
  record('turn_context', v.object({ model: TextSchema, effort: TextSchema })),
  record('response_item', ResponseItemSchema),
  record('compacted', v.unknown()),
  record(
    'token_usage_record',
    v.object({ thread_id: v.string(), model: TextSchema, usage: WireUsageSchema }),
  ),
  record(
    'event_msg',
    v.object({
      type: v.string(),
      thread_id: TextSchema,
      thread_settings: lenient(v.object({ service_tier: TextSchema })),
      model_context_window: AmountSchema,
      rate_limits: lenient(RateLimitsSchema),
    }),
  ),
]);
export type RolloutLine = v.InferOutput<typeof RolloutLineSchema>;

export function parseOutputLine(text: string): OutputLine | null {
  const parsed = v.safeParse(OutputLineSchema, parseJson(text));
  return parsed.success ? parsed.output : null;
}

export function parseRolloutLine(text: string): RolloutLine | null {
  const parsed = v.safeParse(RolloutLineSchema, parseJson(text));
  return parsed.success ? parsed.output : null;
}
