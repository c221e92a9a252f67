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
  fromSubagent: boolean;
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
  bill: { costUsd: number; usage: Usage | null } | 'as_metered' | 'unknown' | null;
  sessionTotalUsd: number | null;
  contextWindow: number | null;
  denials: Denial[];
}

/** What any agent's output is turned into. */
export type AgentEvent =
  | { type: 'session'; id: string; model: string | null; facts: AgentFacts | null }
  | { type: 'effort'; effort: string }
  /** A request goes out. It counts for the cache only if a response follows. */
  | { type: 'request'; at: string }
  | ResponseEvent
  | { type: 'text'; text: string }
  | { type: 'tool_call'; tool: string; input: unknown }
  | { type: 'tool_result'; text: string; failed: boolean }
  | { type: 'denial'; denial: Denial }
  | { type: 'notice'; text: string }
  | { type: 'compacted' }
  /** The agent has taken a steering message into its conversation. */
  | { type: 'heard'; id: string }
  | { type: 'approval'; approval: Approval }
  | { type: 'approval_withdrawn'; request: string }
  | { type: 'limits'; windows: LimitWindow[]; blockedUntil: string | null }
  /** The agent would go on, but should be stopped at once. */
  | { type: 'fatal'; ending: Ending }
  | ResultEvent;
