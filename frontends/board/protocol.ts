// What the server and the page say to each other. Types only, so that the page can import them.
import type { ErrorBody } from '../../commands/core/envelope.ts';
import type { Attention } from '../../commands/views/attention.ts';
import type { BaseView } from '../../commands/views/base.ts';
import type { CostReport } from '../../commands/views/cost-report.ts';
import type { JobView } from '../../commands/views/job.ts';
import type { LogEntry } from '../../commands/views/log.ts';
import type { CampaignOutcome, CampaignStatus, summaryOf } from '../../registry/campaign.ts';
import type { Verdict } from '../../registry/progress.ts';

export type Problem = ErrorBody['error'];

export interface StreamFailure {
  type: 'failure';
  error: Problem;
}

/**
 * The first update of a stream has everything, and later ones only the jobs that changed.
 * One comes every two seconds at least, so silence means that the page is out of date.
 */
export interface RunUpdate {
  type: 'run';
  /** The server's clock, which through a tunnel is not the browser's. */
  now: number;
  summary: Summary;
  changed: JobRow[];
  removed: string[];
}

export interface Summary {
  title: string;
  folder: string;
  /** False inside a fork. */
  may_act: boolean;
  attention: Attention[];
  /** The jobs that will not move until a person acts. */
  held: string[];
  /** The failed jobs that `list` counts: those that no later job has mended. */
  unmended: string[];
  campaign: CampaignView | null;
  /** While the queue is held for a login: whose credentials Resume would use. */
  payer: string | null;
  bases: BaseRow[];
  spend: Spend;
}

export interface CampaignView extends CampaignStatus {
  rounds: ReturnType<typeof summaryOf>[];
  /** After a pilot, for the rest of the list. During a later round, for the rest of that round. */
  forecast: NonNullable<CampaignOutcome['forecast']> | null;
  /** The latest forks of the tasks that it has set aside for lack of progress. */
  stuck: { fork: string; reason: string }[];
  /** The forks whose task has been tried again by another. */
  replaced: string[];
}

export interface BaseRow extends BaseView {
  warm_since: string | null;
}

export interface Spend
  extends Pick<CostReport, 'estimated_usd' | 'unpriced_jobs' | 'saved_usd' | 'cache'> {
  /** What is booked, and what running jobs have reported so far. Null if no job has a price. */
  spent_usd: number | null;
  budget_usd: number | null;
  /** The booked total over time, oldest first. */
  history: { at: string; usd: number }[];
}

export interface JobRow
  extends Pick<
    JobView,
    | 'job'
    | 'name'
    | 'landing'
    | 'kind'
    | 'base'
    | 'status'
    | 'reason'
    | 'created_at'
    | 'started_at'
    | 'ended_at'
  > {
  /** What its task is about. Null for a fork that was given a name. */
  task: string | null;
  attempt_of: string | null;
  /** What an unfinished job waits for, if anything. */
  waits_for: string | null;
  check_ok: boolean | null;
  /** Its fork is to answer under a JSON Schema. */
  has_schema: boolean;
  has_changes: boolean;
  is_dropped: boolean;
  /** Why it ended, if it takes a person's decision to go on. */
  obstacle: { kind: string; reason: string } | null;
  is_upkeep: boolean;
  cost_usd: number | null;
  cost_estimated: boolean;
  verdict: Verdict | null;
  /** One line: what it is doing, why it failed or what it answered. */
  gist: string;
}

export type JobUpdate =
  | {
      type: 'start';
      /** The fork's task and follow-ups, up to this job. */
      brief: string | null;
      /** What a retry or a reviewer was told instead. */
      own_brief: string | null;
      skips_early_log: boolean;
    }
  | { type: 'record'; job: JobView; note: string | null; setup: string | null }
  | { type: 'log'; entries: LogEntry[] }
  | { type: 'end' };

/** All that a job's fork has committed, in this job and its others. */
export interface Changes {
  files: number;
  insertions: number;
  deletions: number;
  uncommitted: string[];
  patch: string;
}

/** The forks' structured answers: the rows of `results --each LIST`, or a row for each answer. */
export interface AnswerTable {
  lists: string[];
  list: string | null;
  columns: string[];
  rows: { fork: string; cells: string[] }[];
  without_rows: { fork: string; has_list: boolean }[];
  omitted: number;
  omitted_columns: number;
}
