// One fork as a row of `results`.

import * as v from 'valibot';
import { readFork } from '../../registry/fork.ts';
import { LandingSchema, landingOf } from '../../registry/landing.ts';
import { type Marker, unfinishedMarkers } from '../../registry/markers.ts';
import { jobId } from '../../registry/names.ts';
import { roundUsd } from '../../registry/prices.ts';
import {
  ReasonSchema,
  ReportSchema,
  type Result,
  readResult,
  StatusSchema,
} from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readHeartbeat } from '../../registry/running.ts';
import { countJobs } from '../../registry/spec.ts';
import { readWork } from '../../registry/work.ts';
import { unlessDamaged } from '../../system/records.ts';
import { ByteBudget, clipBytes, jsonBytes } from '../core/size.ts';

const { answer, output, note, check, review, files_changed } = ReportSchema.entries;

export const ResultRowSchema = v.object({
  name: v.string(),
  /** Its latest job. */
  job: v.string(),
  status: StatusSchema,
  reason: v.nullable(ReasonSchema),
  /** One line that says what it was asked to do. */
  title: v.string(),
  /** The data fields of its row in a task list. */
  task: v.nullable(v.record(v.string(), v.unknown())),
  /** The name that it shares with its rivals under `--attempts`. */
  attempt_of: v.optional(v.string()),
  answer,
  /** After several jobs: its answer to its task, and then to each `continue`. */
  reports: v.optional(v.array(v.string())),
  output,
  note,
  check,
  /** The verdict on its latest work. Null until there is one. */
  review: review.wrapped,
  files_changed,
  /** How many more files there are, in a row that is cut short. */
  files_omitted: v.optional(v.number()),
  /** Lines. */
  insertions: v.nullable(v.number()),
  deletions: v.nullable(v.number()),
  branch: v.nullable(v.string()),
  /** Null without a worktree, and until the job has finished. */
  merged: v.nullable(v.boolean()),
  landing: v.nullable(LandingSchema),
  /** Of all its jobs. Null if that of one is unknown. */
  cost_usd: v.nullable(v.number()),
  /** Long fields are cut short, or null. `--full` has them whole. */
  truncated: v.optional(v.literal(true)),
});
export type ResultRow = v.InferOutput<typeof ResultRowSchema>;

/** A fork at one moment. Results never change, so its answer is the same however often it is read. */
export interface ForkSnapshot {
  name: string;
  jobs: number;
  /** Set if its latest job was unfinished. */
  marker: Marker | undefined;
}

export function snapshotForks(run: Run, names: string[]): ForkSnapshot[] {
  // A job's marker is older than its folder, so each job counted here has a marker or a result below.
  const counted = names.map((name) => ({ name, jobs: countJobs(run, name) }));
  const markers = new Map(unfinishedMarkers(run).map((marker) => [marker.job, marker]));
  return counted.map((fork) => ({ ...fork, marker: markers.get(jobId(fork.name, fork.jobs)) }));
}

/** A damaged record spoils its own row only. */
export function readRow(run: Run, { name, jobs, marker }: ForkSnapshot): ResultRow {
  const job = jobId(name, jobs);
  const fork = unlessDamaged(() => readFork(run, name, jobs));
  const result = marker ? null : unlessDamaged(() => readResult(run, job));
  const landing = result && landingOf(run, result);
  const lines = result && linesChanged(run, result);
  const latestUsd = (marker ? costSoFar(run, marker) : result?.cost_usd) ?? null;
  const earlierUsd = jobs > 1 ? (fork?.earlierCostUsd() ?? null) : 0;
  return {
    name,
    job,
    ...endingOf(result, marker),
    title: fork?.title() ?? name,
    task: fork?.fields ?? null,
    attempt_of: fork?.attemptOf,
    answer: result?.answer ?? null,
    reports: jobs > 1 ? fork?.reports().map(({ text }) => text) : undefined,
    output: fork?.isResolving ? fork.output() : (result?.output ?? null),
    note: result?.note ?? null,
    check: result?.check ?? null,
    review: result?.review ?? null,
    files_changed: result?.files_changed ?? null,
    insertions: lines?.insertions ?? null,
    deletions: lines?.deletions ?? null,
    branch: fork?.latest.worktree?.branch ?? null,
    merged: landing && landing === 'merged',
    landing,
    cost_usd: latestUsd === null || earlierUsd === null ? null : roundUsd(latestUsd + earlierUsd),
  };
}

function endingOf(result: Result | null, marker?: Marker): Pick<ResultRow, 'status' | 'reason'> {
  if (marker) return { status: marker.stage === 'queued' ? 'queued' : 'running', reason: null };
  if (result) return { status: result.status, reason: result.reason };
  return { status: 'lost', reason: 'record_damaged' };
}

function linesChanged(run: Run, { name, files_changed: files }: Result) {
  if (files === null) return null;
  return files.length === 0
    ? { insertions: 0, deletions: 0 }
    : unlessDamaged(() => readWork(run, name))?.lines;
}

function costSoFar(run: Run, { job, stage }: Marker): number | null | undefined {
  return stage === 'queued' ? 0 : readHeartbeat(run, job)?.progress.cost_usd;
}

/** The row with each of its long fields kept to about this many bytes. */
export function shortRow(row: ResultRow, bytes: number): ResultRow {
  const ifShort = <Value>(value: Value) => (jsonBytes(value) <= bytes ? value : null);
  const files = row.files_changed && new ByteBudget(false, bytes).take(row.files_changed);
  const short = {
    ...row,
    task: ifShort(row.task),
    answer: row.answer && clipBytes(row.answer, bytes),
    reports: ifShort(row.reports) ?? undefined,
    output: ifShort(row.output),
    check: row.check && {
      ...row.check,
      command: clipBytes(row.check.command, bytes),
      output: row.check.ok ? '' : clipBytes(row.check.output, bytes),
    },
    review: row.review && { ...row.review, reason: clipBytes(row.review.reason, bytes) },
    files_changed: files,
    files_omitted: (row.files_changed?.length ?? 0) - (files?.length ?? 0) || undefined,
  };
  return jsonBytes(short) === jsonBytes(row) ? row : { ...short, truncated: true };
}
