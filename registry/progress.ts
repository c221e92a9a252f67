import * as v from 'valibot';

export const UsageSchema = v.object({
  input_tokens: v.number(),
  cache_read_tokens: v.number(),
  cache_write_tokens: v.number(),
  output_tokens: v.number(),
});
export type Usage = v.InferOutput<typeof UsageSchema>;

export const NO_USAGE: Usage = {
  input_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  output_tokens: 0,
};

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
  };
}

/** Everything that was sent, whether or not the cache had it. */
export function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

export const VerdictSchema = v.picklist(['hit', 'partial', 'miss']);
export type Verdict = v.InferOutput<typeof VerdictSchema>;

const CacheSchema = v.object({
  verdict: v.nullable(VerdictSchema),
  read_tokens: v.nullable(v.number()),
  written_tokens: v.nullable(v.number()),
  base_tokens: v.nullable(v.number()),
  /** Requests after the first that missed the cache. Absent if there was none. */
  later_misses: v.optional(v.number()),
});
export type CacheReport = v.InferOutput<typeof CacheSchema>;

const DenialSchema = v.object({
  tool: v.string(),
  input: v.unknown(),
  /** What `--allowed-tools` would have to list. */
  rule: v.optional(v.string()),
});
export type Denial = v.InferOutput<typeof DenialSchema>;

/** One of a subscription's usage windows, as the agent last reported it. */
export const LimitWindowSchema = v.object({
  window: v.string(),
  utilization: v.nullable(v.number()),
  resets_at: v.nullable(v.string()),
});
export type LimitWindow = v.InferOutput<typeof LimitWindowSchema>;

/** What the agent's output has shown so far. Heartbeats and results both carry it. */
export const ProgressSchema = v.object({
  session_id: v.nullable(v.string()),
  model: v.nullable(v.string()),
  turns: v.nullable(v.number()),
  denials: v.array(DenialSchema),
  usage: v.nullable(UsageSchema),
  cost_usd: v.nullable(v.number()),
  cost_estimated: v.boolean(),
  cache: CacheSchema,
  /** The worker that runs a remote job. */
  host: v.optional(v.string()),
});
export type Progress = v.InferOutput<typeof ProgressSchema>;

export const UNKNOWN_PROGRESS: Progress = {
  session_id: null,
  model: null,
  turns: null,
  denials: [],
  usage: null,
  cost_usd: null,
  cost_estimated: false,
  cache: { verdict: null, read_tokens: null, written_tokens: null, base_tokens: null },
};

/** For a job that certainly never reached its agent. */
export const NO_PROGRESS: Progress = {
  ...UNKNOWN_PROGRESS,
  turns: 0,
  usage: NO_USAGE,
  cost_usd: 0,
};
