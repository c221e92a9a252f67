// The parts of Claude Code's stream-json output that forks reads.
import * as v from 'valibot';
import { TimeSchema } from '../../system/records.ts';
import { AmountSchema, lenient } from '../core/lenient.ts';

const TextSchema = lenient(v.string());
const NamesSchema = lenient(v.array(v.string()));

const UsageSchema = v.object({
  input_tokens: AmountSchema,
  cache_read_input_tokens: AmountSchema,
  cache_creation_input_tokens: AmountSchema,
  output_tokens: AmountSchema,
  speed: TextSchema,
  inference_geo: TextSchema,
  cache_creation: lenient(
    v.object({ ephemeral_5m_input_tokens: AmountSchema, ephemeral_1h_input_tokens: AmountSchema }),
  ),
});
export type WireUsage = v.InferOutput<typeof UsageSchema>;

const BlockSchema = v.object({
  type: v.string(),
  text: TextSchema,
  name: TextSchema,
  input: v.optional(v.unknown()),
  content: lenient(v.union([v.string(), v.array(v.object({ text: TextSchema }))])),
  tool_use_id: lenient(v.string()),
  is_error: lenient(v.boolean()),
});
export type Block = v.InferOutput<typeof BlockSchema>;

const PlainTextSchema = v.pipe(
  v.string(),
  v.transform((text): Block[] => [{ type: 'text', text }]),
);

const DeltaSchema = v.object({ text: TextSchema, thinking: TextSchema, partial_json: TextSchema });

const MessageSchema = v.object({
  id: TextSchema,
  model: TextSchema,
  usage: lenient(UsageSchema),
  content: lenient(v.union([v.array(BlockSchema), PlainTextSchema])),
  stop_reason: TextSchema,
});
export type WireMessage = v.InferOutput<typeof MessageSchema>;

const SystemSchema = v.object({
  type: v.literal('system'),
  subtype: v.string(),
  session_id: TextSchema,
  model: TextSchema,
  claude_code_version: TextSchema,
  tools: NamesSchema,
  skills: NamesSchema,
  plugins: lenient(v.array(v.object({ name: v.string(), version: TextSchema, path: TextSchema }))),
  attempt: AmountSchema,
  error: TextSchema,
  error_status: AmountSchema,
  tool_name: TextSchema,
  content: TextSchema,
  status: TextSchema,
  fallback_model: TextSchema,
  trigger: TextSchema,
  scope: TextSchema,
  written_at: lenient(TimeSchema),
});
export type SystemLine = v.InferOutput<typeof SystemSchema>;

const ModelUsageSchema = v.object({
  inputTokens: AmountSchema,
  cacheReadInputTokens: AmountSchema,
  cacheCreationInputTokens: AmountSchema,
  outputTokens: AmountSchema,
  costUSD: AmountSchema,
  cacheCreationEphemeral1hInputTokens: AmountSchema,
  costBasis: TextSchema,
  contextWindow: AmountSchema,
});
export type ModelUsage = v.InferOutput<typeof ModelUsageSchema>;

const ResultSchema = v.object({
  type: v.literal('result'),
  subtype: v.string(),
  is_error: lenient(v.boolean()),
  result: TextSchema,
  errors: NamesSchema,
  structured_output: v.optional(v.unknown()),
  terminal_reason: TextSchema,
  api_error: TextSchema,
  api_error_status: AmountSchema,
  total_cost_usd: AmountSchema,
  modelUsage: lenient(v.record(v.string(), ModelUsageSchema)),
  model_usage_since_last_result: lenient(v.record(v.string(), ModelUsageSchema)),
  permission_denials: lenient(
    v.array(
      v.object({
        tool_use_id: lenient(v.string()),
        tool_name: v.string(),
        tool_input: v.optional(v.unknown()),
      }),
    ),
  ),
});
export type ResultLine = v.InferOutput<typeof ResultSchema>;

const RateLimitSchema = v.object({
  status: TextSchema,
  resetsAt: AmountSchema,
  unifiedWindows: lenient(
    v.record(v.string(), v.object({ utilization: AmountSchema, resetsAt: AmountSchema })),
  ),
});
export type RateLimit = v.InferOutput<typeof RateLimitSchema>;

const StreamEventSchema = v.object({
  type: v.picklist(['message_start', 'content_block_delta', 'message_delta']),
  message: lenient(MessageSchema),
  delta: lenient(DeltaSchema),
  usage: lenient(UsageSchema),
});
export type StreamEvent = v.InferOutput<typeof StreamEventSchema>;

export const LineSchema = v.variant('type', [
  v.object({
    type: v.literal('stream_event'),
    parent_tool_use_id: TextSchema,
    event: StreamEventSchema,
  }),
  v.object({
    type: v.literal('assistant'),
    parent_tool_use_id: TextSchema,
    message: MessageSchema,
    error: TextSchema,
  }),
  v.object({
    type: v.literal('user'),
    message: MessageSchema,
    uuid: TextSchema,
    isReplay: lenient(v.boolean()),
  }),
  v.object({
    type: v.literal('control_request'),
    request_id: v.string(),
    request: v.object({
      subtype: v.literal('can_use_tool'),
      tool_name: v.string(),
      input: v.unknown(),
    }),
  }),
  v.object({ type: v.literal('control_cancel_request'), request_id: v.string() }),
  SystemSchema,
  ResultSchema,
  v.object({ type: v.literal('rate_limit_event'), rate_limit_info: RateLimitSchema }),
  v.object({
    type: v.literal('control_response'),
    response: v.object({ response: v.object({ applied: v.object({ effort: v.string() }) }) }),
  }),
]);
export type Line = v.InferOutput<typeof LineSchema>;
