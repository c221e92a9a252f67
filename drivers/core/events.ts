import type { Denial, LimitWindow, Usage } from '../../registry/progress.ts';
import type { Ending } from '../../registry/result.ts';
import type { Approval } from '../../registry/running.ts';
import type { AgentFacts } from '../../registry/session.ts';

/** One model response. The same id may come again, with fuller counts. */
export interface ResponseEvent {
  type: 'response';
  id: string;
  model: string | null;
  usage: Usage;
  /** How long the provider keeps what this request wrote, if it says. */
  ttlS: number | null;
  /** Absent for the standard one. */
  serviceTier?: string | undefined;
  /** What the provider multiplies its prices by, for keeping the request in one region. */
  regionFactor?: number | undefined;
  /** About how much output has come while its count has not. It is 0 once the count has. */
  streamedTokens?: number | undefined;
  fromSubagent: boolean;
  /** Its input counts may still be replaced, so they say nothing about the cache yet. */
  isProvisional?: boolean;
}

/** A part of a bill for which the agent had no price, and took another model's. */
export interface Guess extends Pick<ResponseEvent, 'model' | 'usage' | 'ttlS'> {
  costUsd: number;
}

interface Bill {
  costUsd: number;
  usage: Usage | null;
  guesses: Guess[];
}

/** The end of a turn. A steered agent has several. */
export interface ResultEvent {
  type: 'result';
  /** Null if the turn was cut off from outside, which says nothing about the work. */
  ending: Ending | null;
  answer: string | null;
  output: unknown;
  /**
   * The agent's own account of what it spent since its last result. An agent that keeps none may
   * vouch that its responses were all counted (`as_metered`), or that they were not (`unknown`).
   */
  bill: Bill | 'as_metered' | 'unknown' | null;
  sessionTotalUsd: number | null;
  contextWindow: number | null;
  denials: Denial[];
}

/** What any agent's output is turned into. */
export type AgentEvent =
  | { type: 'session'; id: string; model: string | null; facts: AgentFacts | null }
  | { type: 'effort'; effort: string }
  /** The tier of the requests to come, from an agent that tells before they are answered. */
  | { type: 'service_tier'; tier: string | undefined }
  /**
   * A request goes out, or with `isForeseen` is certain to. It counts for the cache only if a
   * response follows.
   */
  | { type: 'request'; at: string; isForeseen?: boolean }
  | ResponseEvent
  | { type: 'text'; text: string }
  /** `edits` are the files that an editing tool writes. */
  | { type: 'tool_call'; tool: string; input: unknown; edits?: string[] }
  | { type: 'tool_result'; text: string; failed: boolean }
  | { type: 'denial'; denial: Denial }
  | { type: 'notice'; text: string }
  /** Shown with the job's result. */
  | { type: 'warning'; text: string }
  | { type: 'compacted' }
  /** Another model than the one that was asked for answers from here on. */
  | { type: 'fallback'; model: string }
  /** The agent has taken a steering message into its conversation. */
  | { type: 'heard'; id: string }
  | { type: 'approval'; approval: Approval }
  | { type: 'approval_withdrawn'; request: string }
  | { type: 'limits'; windows: LimitWindow[]; blockedUntil: string | null }
  /** The agent would go on, but should be stopped at once. */
  | { type: 'fatal'; ending: Ending }
  | ResultEvent;
