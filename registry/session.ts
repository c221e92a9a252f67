import * as v from 'valibot';
import { liftProfile } from './version-1.ts';

/** How a base's agent is run. Every call on the base repeats it, or the cache would miss. */
const StoredProfileSchema = v.object({
  driver: v.string(),
  binary: v.string(),
  /** Null until training reports what the agent chose. */
  model: v.nullable(v.string()),
  effort: v.nullable(v.string()),
  agent: v.nullable(v.string()),
  tools: v.nullable(v.array(v.string())),
  /** Tools that training's deny list took away from the model altogether. */
  removed_tools: v.array(v.string()),
  /** `text` is what the agent gets. `original` is the file's JSON, if that had to be changed. */
  json_schema: v.nullable(
    v.object({ path: v.string(), text: v.string(), original: v.optional(v.string()) }),
  ),
  /** Kept as a path, because the file may hold secrets. */
  mcp_config: v.nullable(v.string()),
  cwd: v.string(),
  ttl_s: v.number(),
  /** What it takes to find the agent and its sessions again. Absent if that is not known. */
  installation: v.optional(v.object({ is_named: v.boolean(), home: v.string() })),
  /** Variables that its training did not get, and that would change its prefix. */
  withheld_variables: v.optional(v.array(v.string())),
  /** What its records call a payer, by the path that the driver reports. */
  payer_aliases: v.optional(
    v.record(
      v.string(),
      v.object({ path: v.optional(v.string()), endpoint: v.optional(v.null()) }),
    ),
  ),
  /** The user's own MCP servers are started, because an adopted session has their tools. */
  keeps_user_mcp: v.optional(v.boolean()),
  /** How an adopted session has the model's thinking shown, where that is not the default. */
  thinking_display: v.optional(v.string()),
  /** Each training is to end with a pin: a cache breakpoint that is saved in the session. */
  wants_pin: v.optional(v.boolean()),
  /** How many pins the session holds. With any, the agent must set no breakpoints of its own. */
  pins: v.optional(v.number()),
});
export const ProfileSchema = v.pipe(StoredProfileSchema, v.transform(liftProfile));
export type Profile = v.InferOutput<typeof ProfileSchema>;

/** An agent session as one job left it. A base's head is one of these. */
export const SessionSchema = v.object({
  id: v.string(),
  /** The input of its last request, which is what the cache holds. */
  tokens: v.number(),
  /** The reply to that request, which the cache does not hold. */
  tail_tokens: v.number(),
  /** A read of at most this many tokens found only the agent's own system prompt. */
  system_tokens: v.number(),
  /** The agent's running total, for versions that do not price each call. */
  total_usd: v.nullable(v.number()),
  granted_ttl_s: v.nullable(v.number()),
  context_window: v.nullable(v.number()),
  /** That of its last request, if it was not the standard one. */
  service_tier: v.optional(v.string()),
  requested_at: v.string(),
  /** It is the user's own, which `--from-session` branched from. It is never changed or deleted. */
  is_users: v.optional(v.boolean()),
});
export type Session = v.InferOutput<typeof SessionSchema>;

/** Who pays. It holds no secret: `endpoint` and `account` are short hashes. */
export const BillingSchema = v.object({
  path: v.string(),
  endpoint: v.nullable(v.string()),
  account: v.nullable(v.string()),
  /** Found under `--trust-project`, so a call needs that to be sure of the same payer. */
  trusts_project: v.optional(v.boolean()),
});
export type Billing = v.InferOutput<typeof BillingSchema>;

export function isSameBillingPath(a: Billing, b: Billing): boolean {
  return a.path === b.path && a.endpoint === b.endpoint;
}

export function describeBilling({ path, endpoint }: Billing): string {
  return endpoint === null ? path : `${path} at custom endpoint ${endpoint}`;
}

/** What the agent said of itself when it started. Differences help to explain a miss. */
export const AgentFactsSchema = v.object({
  version: v.nullable(v.string()),
  tools: v.array(v.string()),
  skills: v.array(v.string()),
  plugins: v.array(v.string()),
});
export type AgentFacts = v.InferOutput<typeof AgentFactsSchema>;
