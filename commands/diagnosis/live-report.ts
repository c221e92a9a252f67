import * as v from 'valibot';
import { flag } from '../../registry/fields.ts';
import { BASE_FLAGS } from '../../registry/settings.ts';

export const CAP_USD = 0.25;

export const LIVE_FLAGS = {
  live: v.optional(flag(`Also test the cache on your account. It spends up to $${CAP_USD}`)),
  driver: BASE_FLAGS.driver,
  model: BASE_FLAGS.model,
};
export type LiveInput = v.InferOutput<v.ObjectSchema<typeof LIVE_FLAGS, undefined>>;

const LiveStepSchema = v.object({
  name: v.picklist(['train', 'hit', 'worktree', 'revival', 'pin']),
  /** Null if it was not tried. */
  ok: v.nullable(v.boolean()),
  detail: v.string(),
  /** Of the first request of its last job. */
  base_tokens: v.nullable(v.number()),
  read_tokens: v.nullable(v.number()),
  written_tokens: v.nullable(v.number()),
  cost_usd: v.nullable(v.number()),
});
export type LiveStep = v.InferOutput<typeof LiveStepSchema>;

/** It names no path, key or account, so that it can go in a bug report. */
export const LiveReportSchema = v.object({
  cap_usd: v.number(),
  spent_usd: v.nullable(v.number()),
  driver: v.string(),
  agent_version: v.nullable(v.string()),
  model: v.nullable(v.string()),
  billing: v.string(),
  platform: v.string(),
  granted_ttl_s: v.nullable(v.number()),
  steps: v.array(LiveStepSchema),
});
export type LiveReport = v.InferOutput<typeof LiveReportSchema>;
