import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { rename } from '../system/files.ts';
import { readRecord, serializeRecord, TimeSchema } from '../system/records.ts';
import { ProvenanceSchema } from './bases.ts';
import type { LockedRun } from './lock.ts';
import { jobId, nameKey } from './names.ts';
import type { Run } from './run.ts';
import { BillingSchema, ProfileSchema, SessionSchema } from './session.ts';
import { JobSettingsSchema, TermsSchema } from './settings.ts';
import { liftSpec, lowerSpec } from './version-1.ts';

export const KindSchema = v.picklist(['train', 'fork', 'continue', 'seal', 'ping', 'revive']);
export type Kind = v.InferOutput<typeof KindSchema>;
export type UpkeepKind = Extract<Kind, 'seal' | 'ping' | 'revive'>;

export function isUpkeep(kind: Kind | null): kind is UpkeepKind {
  return kind === 'seal' || kind === 'ping' || kind === 'revive';
}

/** Where a call's conversation comes from. */
export const LineageSchema = v.object({
  profile: ProfileSchema,
  /** The session that this one branches from, or once did. Null for a fresh one. */
  parent: v.nullable(SessionSchema),
  /** Set when the call goes on in an existing session. */
  resumes: v.nullable(v.object({ id: v.string(), total_usd: v.nullable(v.number()) })),
});
export type Lineage = v.InferOutput<typeof LineageSchema>;

const WorktreeSchema = v.object({
  path: v.string(),
  branch: v.string(),
  /** The main checkout. */
  repo: v.string(),
  /** The user's commit that it was launched on. */
  from: v.string(),
  /** The user's uncommitted files, as a commit on that one. The branch then starts here. */
  snapshot: v.optional(v.string()),
  /** On a worker, which sees no earlier job: that commit has a fork's work in it. */
  starts_with_work: v.optional(v.boolean()),
  /** The agent's folder within the worktree, for a base that was trained in a subfolder. */
  subfolder: v.string(),
});
export type Worktree = v.InferOutput<typeof WorktreeSchema>;

export function startOf({ snapshot, from }: Worktree): string {
  return snapshot ?? from;
}

/** Why a fork has a job. A redo has the cause of the job that it repeats. */
const CauseSchema = v.variant('type', [
  v.object({
    type: v.literal('task'),
    /** The data fields of its row in a task list, by the names that they had there. */
    fields: v.optional(v.record(v.string(), v.unknown())),
    /** What its rivals under `--attempts` share: their name without the number. */
    attempt_of: v.optional(v.string()),
    /** The forks whose results it is given. */
    with_results: v.array(v.string()),
  }),
  v.object({
    type: v.literal('follow_up'),
    /** Its setup runs even in a worktree that has had one. */
    runs_setup: v.boolean(),
  }),
  v.object({
    type: v.literal('retry'),
    of: v.string(),
    failure: v.picklist(['check', 'scope', 'veto', 'limit', 'answer', 'pin']),
    not_before: TimeSchema,
  }),
  v.object({
    type: v.literal('resolve'),
    /** The commit of the merge's target, which becomes the base of the fork's change. */
    onto: v.string(),
  }),
  v.object({
    type: v.literal('review'),
    /** The job whose work is judged. */
    of: v.string(),
    /** The tip of the fork's change, as that job left it. Null without a worktree. */
    tip: v.nullable(v.string()),
    /** Set when the provider turned away the review before this one. */
    retry: v.optional(v.object({ failure: v.picklist(['limit', 'pin']), not_before: TimeSchema })),
  }),
]);
export type Cause = v.InferOutput<typeof CauseSchema>;
export type TaskCause = Extract<Cause, { type: 'task' }>;
export type ReviewCause = Extract<Cause, { type: 'review' }>;
export type RetriedFailure = Extract<Cause, { type: 'retry' }>['failure'];

/** What was asked for. It never changes after the job is made. */
export const SpecSchema = v.object({
  job: v.string(),
  name: v.string(),
  kind: KindSchema,
  base: v.string(),
  driver: v.string(),
  created_at: TimeSchema,
  /** Null for a base's jobs. */
  cause: v.nullable(CauseSchema),
  /** What flags gave it, or the jobs that it inherits from. */
  given: TermsSchema,
  /** Those with the defaults filled in. */
  settings: JobSettingsSchema,
  billing: BillingSchema,
  /** Null means the base's head, whatever that is when the job starts. */
  lineage: v.nullable(LineageSchema),
  /** The base whose head it starts from in place of `base`: a task's layer, or that layer's base. */
  reads_base: v.optional(v.string()),
  training: v.nullable(
    v.object({
      provenance: ProvenanceSchema,
      commit: v.nullable(v.string()),
      keep_warm_minutes: v.number(),
      /** The name of its prompt's template, where that is not the usual one. */
      template: v.optional(v.string()),
    }),
  ),
  worktree: v.nullable(WorktreeSchema),
  /** The forks that must have ended first. */
  after: v.array(v.string()),
  /** Of those, the ones that must be `ok`, and whose work it starts from. */
  parents: v.array(v.string()),
  /** The launching shell's own bookkeeping variables, which a shared supervisor lacks. */
  shell_variables: v.optional(v.record(v.string(), v.string())),
  images: v.array(v.string()),
  /** The caller's folder, where `on_done` runs. */
  launched_from: v.nullable(v.string()),
  forced: v.boolean(),
  head_at_launch: v.nullable(v.string()),
  warm_until_at_launch: v.nullable(TimeSchema),
});
export type Spec = v.InferOutput<typeof SpecSchema>;

/** Training, upkeep and reviews stay here, even where `init` has saved --remote. */
export function isRemote(spec: Pick<Spec, 'kind' | 'settings'> & Partial<Spec>): boolean {
  const { kind, settings } = spec;
  return settings.remote === true && (kind === 'fork' || kind === 'continue') && !isReview(spec);
}

/** A review's spec has the settings of the work that it judges, so that later jobs inherit them. */
export function isReview({ cause }: Partial<Spec>): boolean {
  return cause?.type === 'review';
}

/** Such a job's `ok` is not yet its fork's: a review follows it. */
export function needsReview(spec: Spec): boolean {
  return spec.cause !== null && !isReview(spec) && spec.settings.review !== undefined;
}

export function readSpec(run: Run, job: string): Spec | null {
  return readRecord(run.jobPath(job, 'spec.json'), SpecSchema, (old) => liftSpec(run, old));
}

export function briefOf(run: Run, job: string): string {
  return readFileSync(run.jobPath(job, 'brief.md'), 'utf8');
}

/** Why, and from when, a job tries again. Undefined for one that does not. */
export function retryOf({ cause }: Spec) {
  if (cause?.type === 'review') return cause.retry;
  return cause?.type === 'retry' ? cause : undefined;
}

export function isRetry(spec: Spec): boolean {
  return retryOf(spec) !== undefined;
}

export function isBackingOff(spec: Spec, now: number): boolean {
  const retry = retryOf(spec);
  return retry !== undefined && Date.parse(retry.not_before) > now;
}

/** The number of jobs under a name. They are numbered from 1 with no gap. */
export function countJobs(run: Run, name: string): number {
  let count = 0;
  while (existsSync(run.jobPath(jobId(name, count + 1)))) count++;
  return count;
}

/** The ids of a name's jobs, oldest first. */
export function jobsOf(run: Run, name: string): string[] {
  return Array.from({ length: countJobs(run, name) }, (_, index) => jobId(name, index + 1));
}

/** The job that a bare name selects: its latest, upkeep aside. */
export function latestSpec(run: Run, name: string): Spec | null {
  for (let number = countJobs(run, name); number > 0; number--) {
    const spec = readSpec(run, jobId(name, number));
    if (spec && !isUpkeep(spec.kind)) return spec;
  }
  return null;
}

/** Writes a job's folder out of sight, so that it can appear whole or not at all. */
export function stageJob(run: LockedRun, spec: Spec, files: Record<string, string>) {
  const staged = run.path('staging', nameKey(spec.job));
  const discard = () => rmSync(staged, { recursive: true, force: true });
  try {
    mkdirSync(staged, { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(join(staged, name), text);
    writeFileSync(
      join(staged, 'spec.json'),
      serializeRecord(run.inFormat(spec, () => lowerSpec(run, spec))),
    );
  } catch (error) {
    discard();
    throw error;
  }
  return { discard, publish: () => rename(staged, run.jobPath(spec.job)) };
}
