import * as v from 'valibot';
import { isSandboxed } from '../../drivers/catalog.ts';
import { readBase } from '../../registry/bases.ts';
import { finishedRecord, launchFacts } from '../../registry/job-record.ts';
import { LandingSchema, landingOf } from '../../registry/landing.ts';
import { unansweredApprovals } from '../../registry/mailbox.ts';
import { findUnfinished, type Marker } from '../../registry/markers.ts';
import { jobId } from '../../registry/names.ts';
import { pidOf } from '../../registry/owners.ts';
import { NO_PROGRESS, UNKNOWN_PROGRESS, VerdictSchema } from '../../registry/progress.ts';
import {
  EMPTY_REPORT,
  EndingSchema,
  OK,
  ProcessSchema,
  ReasonSchema,
  ReportSchema,
  type Result,
  ReviewSchema,
  readResult,
  StatusSchema,
} from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { ApprovalSchema, lastBeatAt, readHeartbeat, readStart } from '../../registry/running.ts';
import { countJobs, KindSchema, readSpec, type Spec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { unlessDamaged } from '../../system/records.ts';
import { ByteBudget, clipBytes, EXCERPT_BYTES, jsonBytes } from '../core/size.ts';
import { hintFor } from './hints.ts';

const nullableText = v.nullable(v.string());

export const JobSchema = v.object({
  job: v.string(),
  name: v.string(),
  kind: v.nullable(KindSchema),
  base: nullableText,
  ...EndingSchema.entries,
  status: StatusSchema,
  hint: nullableText,
  created_at: nullableText,
  started_at: nullableText,
  ended_at: nullableText,
  ...ReportSchema.entries,
  forced: v.nullable(v.boolean()),
  /** The git commit of the base's folder. */
  head_at_launch: nullableText,
  warm_until_at_launch: nullableText,
  retry_of: nullableText,
  /** The job that it judges, whose answer, check and files it repeats. */
  review_of: nullableText,
  worktree: nullableText,
  branch: nullableText,
  /** Whether its commands run inside the agent's sandbox. */
  sandbox: v.nullable(v.boolean()),
  /** These two are about the fork, and only its latest job has them, once that has finished. */
  merged: v.nullable(v.boolean()),
  landing: v.nullable(LandingSchema),
  heartbeat_at: v.optional(nullableText),
  activity: v.optional(nullableText),
  supervisor_pid: v.optional(v.nullable(v.number())),
  agent_pid: v.optional(v.nullable(v.number())),
  approvals: v.optional(v.array(ApprovalSchema)),
});
export type JobView = v.InferOutput<typeof JobSchema>;

export const ShortJobSchema = v.object({
  job: v.string(),
  name: v.string(),
  status: StatusSchema,
  host: v.optional(v.string()),
  reason: v.optional(ReasonSchema),
  reason_detail: v.optional(v.string()),
  hint: v.optional(v.string()),
  /** It did not end `ok`, but a later job of its name did. */
  mended: v.optional(v.literal(true)),
  review: v.optional(ReviewSchema),
  answer: v.optional(v.string()),
  output: v.optional(v.unknown()),
  /** The answer, output or list of files is cut short; `show` has more. */
  truncated: v.optional(v.literal(true)),
  note: v.optional(v.string()),
  cost_usd: v.optional(v.number()),
  cost_estimated: v.optional(v.literal(true)),
  cache: v.optional(v.object({ verdict: VerdictSchema })),
  files_changed: v.optional(v.array(v.string())),
  /** Whether a fork's changes have landed. */
  merged: v.optional(v.boolean()),
  /** Set where changes have not landed, and no longer wait to. */
  landing: v.optional(v.picklist(['superseded', 'discarded', 'dropped'])),
  denials: v.optional(v.number()),
  survivors: v.optional(v.array(ProcessSchema)),
  warnings: v.optional(v.array(v.string())),
  activity: v.optional(v.string()),
});
export type ShortJob = v.InferOutput<typeof ShortJobSchema>;

/** The whole record of a job, in whatever state it is. */
export function jobView(
  run: Run,
  job: string,
  marker: Marker | null = findUnfinished(run, job),
): JobView {
  const result = readResult(run, job);
  if (result) return finishedView(run, result);
  const spec = readSpec(run, job);
  if (spec && marker) return unfinishedView(run, spec, marker);
  const missing = run.jobPath(job, spec ? 'result.json' : 'spec.json');
  throw new ForksError('record_damaged', `${missing} is missing.`, 'Restore it from a backup.');
}

function finishedView(run: Run, result: Result): JobView {
  const spec = unlessDamaged(() => readSpec(run, result.job));
  return {
    ...finishedRecord(run, result, spec),
    sandbox: spec && unlessDamaged(() => isSandboxed(spec)),
    ...landingFacts(run, result),
    hint: isSuperseded(run, result) ? null : hintFor(result, spec),
  };
}

/** A hint would start a job for a failure that a later one has taken up already. */
function isSuperseded(run: Run, { job, name, status }: Result): boolean {
  return status !== 'ok' && job !== jobId(name, countJobs(run, name)) && !readBase(run, name);
}

function landingFacts(run: Run, result: Result): Pick<JobView, 'merged' | 'landing'> {
  const isLatest = () => result.job === jobId(result.name, countJobs(run, result.name));
  const landing = result.files_changed && isLatest() ? landingOf(run, result) : null;
  return { merged: landing && landing === 'merged', landing };
}

function unfinishedView(run: Run, spec: Spec, marker: Marker): JobView {
  const { job, name, kind, base } = spec;
  const queued: JobView = {
    job,
    name,
    kind,
    base,
    ...OK,
    status: 'queued',
    hint: null,
    started_at: null,
    ended_at: null,
    ...NO_PROGRESS,
    ...EMPTY_REPORT,
    ...launchFacts(run, spec),
    sandbox: unlessDamaged(() => isSandboxed(spec)),
    merged: null,
    landing: null,
  };
  if (marker.stage === 'queued') return queued;

  const start = readStart(run, job);
  const heartbeat = readHeartbeat(run, job);
  return {
    ...queued,
    ...(heartbeat?.progress ?? UNKNOWN_PROGRESS),
    status: 'running',
    started_at: start?.started_at ?? null,
    heartbeat_at: lastBeatAt(run, job),
    activity: heartbeat?.activity ?? null,
    supervisor_pid: pidOf(marker.owner),
    agent_pid: heartbeat?.agent_pid ?? null,
    approvals: unansweredApprovals(run, job),
  };
}

/** Leaves out what is empty: callers pay for every token that they read. */
export function shortJob(view: JobView, answerBytes: number): ShortJob {
  const answer = view.answer ? clipBytes(view.answer, answerBytes) : undefined;
  const outputFits = jsonBytes(view.output) <= Math.max(answerBytes, 4);
  const { landing } = view;
  const { verdict } = view.cache;
  const changed = view.files_changed ?? [];
  const files = new ByteBudget(false, Math.min(answerBytes, EXCERPT_BYTES.medium)).take(changed);
  return {
    job: view.job,
    name: view.name,
    status: view.status,
    host: view.host,
    reason: view.reason ?? undefined,
    reason_detail: view.reason_detail
      ? clipMiddle(view.reason_detail, EXCERPT_BYTES.medium)
      : undefined,
    hint: view.hint ?? undefined,
    review: view.review
      ? { ...view.review, reason: clipBytes(view.review.reason, EXCERPT_BYTES.medium) }
      : undefined,
    answer,
    output: outputFits ? (view.output ?? undefined) : undefined,
    truncated:
      (answer ?? '') !== (view.answer ?? '') ||
      !outputFits ||
      files.length < changed.length ||
      undefined,
    note: view.note ?? undefined,
    cost_usd: view.status === 'queued' ? undefined : (view.cost_usd ?? undefined),
    cost_estimated: (view.cost_estimated && view.ended_at !== null) || undefined,
    cache: verdict ? { verdict } : undefined,
    files_changed: files.length > 0 ? files : undefined,
    merged: changed.length > 0 ? (view.merged ?? undefined) : undefined,
    landing:
      landing === 'superseded' || landing === 'discarded' || landing === 'dropped'
        ? landing
        : undefined,
    denials: view.denials.length || undefined,
    survivors: view.survivors.length > 0 ? view.survivors.slice(0, 10) : undefined,
    warnings: view.warnings.length > 0 ? view.warnings : undefined,
    activity: view.activity ?? undefined,
  };
}

/** A failed command is named at the start of a detail, and its error is usually at the end. */
function clipMiddle(text: string, maxBytes: number): string {
  if (jsonBytes(text) <= maxBytes + 2) return text;
  const head = clipBytes(text, Math.floor(maxBytes / 3));
  const lastCharacters = [...text.slice(-maxBytes)].reverse();
  let room = maxBytes - jsonBytes(head);
  const kept = lastCharacters.findIndex((character) => {
    room -= jsonBytes(character) - 2;
    return room < 0;
  });
  return head + lastCharacters.slice(0, kept).reverse().join('');
}
