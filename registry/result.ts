import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { createRecord, readRecord, TimeSchema } from '../system/records.ts';
import { LimitWindowSchema, ProgressSchema } from './progress.ts';
import type { Run } from './run.ts';
import { AgentFactsSchema, SessionSchema } from './session.ts';
import { KindSchema, latestSpec } from './spec.ts';

export const FINAL_STATUSES = ['ok', 'failed', 'killed', 'timeout', 'lost'] as const;
export const StatusSchema = v.picklist(['queued', 'running', ...FINAL_STATUSES]);
export type Status = v.InferOutput<typeof StatusSchema>;

const FAILURE_REASONS = [
  'spawn_failed',
  'auth',
  'usage_limit',
  'api_error',
  'prompt_too_long',
  'model_refused',
  'session_missing',
  'no_result',
  'agent_error',
  'setup_failed',
  'save_failed',
  'check_failed',
  'dependency_failed',
  'bad_output',
  'blocked',
  'out_of_scope',
  'review_failed',
] as const;
export type FailureReason = (typeof FAILURE_REASONS)[number];
const KILL_REASONS = ['requested', 'expired', 'orphaned', 'stalled', 'budget'] as const;
const LOSS_REASONS = ['supervisor_died', 'rebooted', 'record_damaged'] as const;

export const ReasonSchema = v.picklist([...FAILURE_REASONS, ...KILL_REASONS, ...LOSS_REASONS]);
export type Reason = v.InferOutput<typeof ReasonSchema>;

/** A cause of failure that the next job would meet too. */
const SharedFaultSchema = v.picklist(['credit', 'overload', 'missing_program']);
export type SharedFault = v.InferOutput<typeof SharedFaultSchema>;

export const EndingSchema = v.object({
  status: v.picklist(FINAL_STATUSES),
  reason: v.nullable(ReasonSchema),
  reason_detail: v.nullable(v.string()),
  api_error_status: v.nullable(v.number()),
  shared_fault: v.optional(SharedFaultSchema),
});
export type Ending = v.InferOutput<typeof EndingSchema>;

export const OK: Ending = {
  status: 'ok',
  reason: null,
  reason_detail: null,
  api_error_status: null,
};

export function failed(
  reason: FailureReason,
  detail: string,
  apiErrorStatus: number | null = null,
): Ending {
  return { status: 'failed', reason, reason_detail: detail, api_error_status: apiErrorStatus };
}

export function withFault(ending: Ending, fault: SharedFault | undefined): Ending {
  return fault ? { ...ending, shared_fault: fault } : ending;
}

/** Rate limits and server errors, as HTTP spells them. */
export function isOverloadStatus(status: number | null): boolean {
  return status !== null && (status === 429 || status >= 500);
}

export function killed(reason: (typeof KILL_REASONS)[number], detail: string | null): Ending {
  return { ...OK, status: 'killed', reason, reason_detail: detail };
}

export function timedOut(detail: string): Ending {
  return { ...OK, status: 'timeout', reason_detail: detail };
}

export function lost(reason: (typeof LOSS_REASONS)[number], detail: string): Ending {
  return { ...OK, status: 'lost', reason, reason_detail: detail };
}

export const ProcessSchema = v.object({ pid: v.number(), name: v.string() });

const CheckSchema = v.object({
  command: v.string(),
  ok: v.boolean(),
  exit_code: v.nullable(v.number()),
  /** The end of it. */
  output: v.string(),
});

export const ReviewSchema = v.object({ approve: v.boolean(), reason: v.string() });
export type Review = v.InferOutput<typeof ReviewSchema>;

/** What a finished job did, as users see it. */
export const ReportSchema = v.object({
  ...ProgressSchema.entries,
  exit_code: v.nullable(v.number()),
  signal: v.nullable(v.string()),
  answer: v.nullable(v.string()),
  /** The parsed answer, on a base with a JSON Schema. */
  output: v.unknown(),
  note: v.nullable(v.string()),
  /** On a worktree fork: all that differs from where its own work began. */
  files_changed: v.nullable(v.array(v.string())),
  check: v.nullable(CheckSchema),
  /** Only a review job has one, and only if its reviewer gave a verdict. */
  review: v.optional(v.nullable(ReviewSchema), null),
  survivors: v.array(ProcessSchema),
  warnings: v.array(v.string()),
  limit_resets_at: v.nullable(TimeSchema),
});
export type Report = v.InferOutput<typeof ReportSchema>;

/** What the run's own bookkeeping needs from a finished job. */
const FindingsSchema = v.object({
  session: v.nullable(SessionSchema),
  effort: v.nullable(v.string()),
  facts: v.nullable(AgentFactsSchema),
  first_request_at: v.nullable(TimeSchema),
  saved_usd: v.nullable(v.number()),
  limit_windows: v.array(LimitWindowSchema),
});
export type Findings = v.InferOutput<typeof FindingsSchema>;

export const ResultSchema = v.object({
  job: v.string(),
  name: v.string(),
  /** These two are unknown only when the job's spec was damaged. */
  kind: v.nullable(KindSchema),
  base: v.nullable(v.string()),
  ...EndingSchema.entries,
  started_at: v.nullable(TimeSchema),
  ended_at: TimeSchema,
  ...ReportSchema.entries,
  findings: FindingsSchema,
});
export type Result = v.InferOutput<typeof ResultSchema>;

export function readResult(run: Run, job: string): Result | null {
  return readRecord(run.jobPath(job, 'result.json'), ResultSchema);
}

/** The result of the job that a bare name selects, if that has finished. */
export function latestResult(run: Run, name: string): Result | null {
  const spec = latestSpec(run, name);
  return spec && readResult(run, spec.job);
}

export function hasResult(run: Run, job: string): boolean {
  return existsSync(run.jobPath(job, 'result.json'));
}

/** The commit point of a job: whoever creates this file has decided the outcome. */
export function createResult(run: Run, result: Result): boolean {
  return createRecord(run.jobPath(result.job, 'result.json'), result);
}

export const EMPTY_REPORT: Omit<Report, keyof typeof ProgressSchema.entries> = {
  exit_code: null,
  signal: null,
  answer: null,
  output: null,
  note: null,
  files_changed: null,
  check: null,
  review: null,
  survivors: [],
  warnings: [],
  limit_resets_at: null,
};

export const NO_FINDINGS: Findings = {
  session: null,
  effort: null,
  facts: null,
  first_request_at: null,
  saved_usd: 0,
  limit_windows: [],
};
