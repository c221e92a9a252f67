import * as v from 'valibot';
import { LimitWindowSchema, UsageSchema, VerdictSchema } from './progress.ts';
import { FINAL_STATUSES, type Result } from './result.ts';
import { KindSchema } from './spec.ts';

export const LedgerEntrySchema = v.object({
  job: v.string(),
  kind: v.nullable(KindSchema),
  base: v.nullable(v.string()),
  model: v.nullable(v.string()),
  status: v.picklist(FINAL_STATUSES),
  ended_at: v.string(),
  cost_usd: v.nullable(v.number()),
  cost_estimated: v.boolean(),
  usage: v.nullable(UsageSchema),
  verdict: v.nullable(VerdictSchema),
  saved_usd: v.nullable(v.number()),
  /** What its rereading of the base is worked out from. Where they are absent, the result has them. */
  turns: v.optional(v.nullable(v.number())),
  read_tokens: v.optional(v.nullable(v.number())),
  base_tokens: v.optional(v.nullable(v.number())),
  service_tier: v.optional(v.string()),
  limit_windows: v.optional(v.array(LimitWindowSchema)),
});
export type LedgerEntry = v.InferOutput<typeof LedgerEntrySchema>;

export function ledgerEntry(result: Result): LedgerEntry {
  const { job, kind, base, model, status, ended_at, cost_usd, cost_estimated, usage } = result;
  const { saved_usd, limit_windows, session } = result.findings;
  return {
    job,
    kind,
    base,
    model,
    status,
    ended_at,
    cost_usd,
    cost_estimated,
    usage,
    verdict: result.cache.verdict,
    saved_usd,
    turns: result.turns,
    read_tokens: result.cache.read_tokens,
    base_tokens: result.cache.base_tokens,
    service_tier: session?.service_tier,
    limit_windows: limit_windows.length > 0 ? limit_windows : undefined,
  };
}
