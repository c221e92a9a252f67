// A fork: the jobs of one name, folded into one value.

import { ForksError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import type { Reason, Result } from './result.ts';
import { readResult } from './result.ts';
import type { Run } from './run.ts';
import type { Start } from './running.ts';
import { readStart } from './running.ts';
import type { RetriedFailure, Spec } from './spec.ts';
import { briefOf, isReview, jobsOf, needsReview, readSpec, retryOf } from './spec.ts';
import { titleOf } from './task-title.ts';

/** The agent had finished and answered before its work was turned down. */
const REJECTIONS: (Reason | null)[] = ['check_failed', 'out_of_scope'];

/**
 * Null for a free name, and for a base. It throws if the latest job's spec is damaged.
 * @param count Gives the fork as it was when it had this many jobs.
 */
export function readFork(run: Run, name: string, count?: number): Fork | null {
  const jobs = jobsOf(run, name).slice(0, count);
  const last = jobs.pop();
  const latest = last === undefined ? null : readSpec(run, last);
  if (!latest?.cause) return null;
  const earlier = jobs.map((job) => unlessDamaged(() => readSpec(run, job)));
  return new Fork(run, earlier, latest);
}

/** For a name that a job, or an earlier look, has shown to be a fork's. */
export function existingFork(run: Run, name: string): Fork {
  const fork = readFork(run, name);
  if (fork) return fork;
  throw new ForksError(
    'not_a_fork',
    `${name} is a base, and continuing it would change it for every fork.`,
    `Use \`forks fork ${name}\`, or \`forks train NEW --from ${name}\`.`,
  );
}

/** Its results are read when they are asked for. */
export class Fork {
  readonly run: Run;
  readonly name: string;
  readonly latest: Spec;
  /** The job that last started it from its base. Null if that record is damaged. */
  readonly task: Spec | null;
  /** The latest job that somebody asked for. Any after it are its retries and reviews. */
  readonly request: Spec;
  readonly hasDamagedRecord: boolean;
  /** Oldest first. */
  readonly #jobs: Spec[];
  /** Those in the fork's own session, which is all but its reviews. */
  readonly #ownJobs: Spec[];

  constructor(run: Run, earlier: (Spec | null)[], latest: Spec) {
    this.run = run;
    this.name = latest.name;
    this.latest = latest;
    this.#jobs = [...earlier.filter((spec) => spec !== null), latest];
    this.#ownJobs = this.#jobs.filter((spec) => !isReview(spec));
    this.task = this.#jobs.findLast(({ cause }) => cause?.type === 'task') ?? null;
    this.request = this.#ownJobs.findLast(({ cause }) => cause?.type !== 'retry') ?? latest;
    this.hasDamagedRecord = earlier.includes(null);
  }

  /** The data fields of its row in a task list. */
  get fields(): Record<string, unknown> | undefined {
    return this.#taskCause?.fields;
  }

  /** What it shares with its rivals under `--attempts`: their name without the number. */
  get attemptOf(): string | undefined {
    return this.#taskCause?.attempt_of;
  }

  /** The forks whose results it is given. */
  get withResults(): string[] {
    return this.#taskCause?.with_results ?? [];
  }

  /** The forks that any of its jobs came after. */
  get parents(): string[] {
    return [...new Set(this.#jobs.flatMap(({ parents }) => parents))];
  }

  /** What has been retried since the latest request. */
  get retriedFailures(): RetriedFailure[] {
    return this.#since(this.request).flatMap((spec) => retryOf(spec)?.failure ?? []);
  }

  get isResolving(): boolean {
    return this.request.cause?.type === 'resolve';
  }

  /** A job that resolves a merge answers forks and not the task, so its answer is free in form. */
  get answerSchema(): string | undefined {
    return this.isResolving ? undefined : this.latest.given.answer_schema;
  }

  /** Null until its latest job has finished. */
  result(): Result | null {
    return readResult(this.run, this.latest.job);
  }

  /** Of the job before its latest. */
  previousResult(): Result | null {
    const previous = this.#jobs.at(-2);
    return previous ? this.#resultOf(previous) : null;
  }

  /** Its latest job that is no review. */
  get latestOwn(): Spec {
    return this.#ownJobs.at(-1) ?? this.latest;
  }

  /** One line that says what it was asked to do, fit for the subject of a commit. */
  title(): string {
    const brief = this.task && readIfPresent(this.run.jobPath(this.task.job, 'brief.md'));
    return titleOf(brief ?? '', this.fields) || this.name;
  }

  /** All that it has been told, each once. */
  briefs(): string[] {
    return [...new Set(this.#ownJobs.map(({ job }) => briefOf(this.run, job)))];
  }

  /** The brief of its task, and then of each follow-up. */
  requests(): string[] {
    const briefs = this.#since(this.task)
      .filter(({ cause }) => cause?.type === 'task' || cause?.type === 'follow_up')
      .map(({ job }) => readIfPresent(this.run.jobPath(job, 'brief.md')) ?? '');
    return [...new Set(briefs)];
  }

  /**
   * Its answer to its task, and then to each follow-up. How it mended a check or a merge is no news,
   * but its answer after a veto replaces the one that described the vetoed work.
   */
  reports(): { text: string; at: string }[] {
    const reports = [];
    let next: 'adds' | 'replaces' | null = null;
    let isResolving = false;
    for (const spec of this.#since(this.task).filter((one) => !isReview(one))) {
      if (spec.cause?.type !== 'retry') {
        isResolving = spec.cause?.type === 'resolve';
        next = isResolving ? null : 'adds';
      } else if (spec.cause.failure === 'veto' && !isResolving) {
        next ??= 'replaces';
      }
      const result = this.#resultOf(spec);
      // A job that was cut off has not answered, so its retry does.
      const isComplete = result && (result.status === 'ok' || REJECTIONS.includes(result.reason));
      if (next === null || !isComplete || !result.answer) continue;
      if (next === 'replaces') reports.pop();
      reports.push({ text: result.answer, at: result.ended_at });
      next = null;
    }
    return reports;
  }

  /** Its latest answer under a schema. Resolving a merge leaves that as it was. */
  output(): unknown {
    let answering: Spec | undefined;
    let isResolving = false;
    for (const spec of this.#ownJobs) {
      if (spec.cause?.type !== 'retry') isResolving = spec.cause?.type === 'resolve';
      if (!isResolving) answering = spec;
    }
    return (answering && this.#resultOf(answering)?.output) ?? null;
  }

  /** Of its jobs before the latest. Null if that of one is unknown. */
  earlierCostUsd(): number | null {
    const costs = this.#jobs.slice(0, -1).map((spec) => this.#resultOf(spec)?.cost_usd ?? null);
    const known = costs.filter((usd) => usd !== null);
    if (this.hasDamagedRecord || known.length < costs.length) return null;
    return known.reduce((sum, usd) => sum + usd, 0);
  }

  /** The job that `redo` repeats. Work that ended `ok` is not paid for again because a later request or a reviewer failed. */
  jobToRedo(): Spec {
    const isOk = (spec: Spec) =>
      !needsReview(spec) && readResult(this.run, spec.job)?.status === 'ok';
    if (isReview(this.latest) && this.result()?.review === null) return this.latest;
    if (this.task && !this.hasDamagedRecord) {
      return !isOk(this.latest) && this.#since(this.task).some(isOk) ? this.request : this.task;
    }
    throw new ForksError(
      'record_damaged',
      `The record of what ${this.name} was asked to do is damaged.`,
      'Restore it from a backup, or do the task under a new name.',
    );
  }

  /** Its jobs that have left the queue, latest first. */
  *startedJobs(): Generator<{ spec: Spec; start: Start; result: Result | null }> {
    for (const spec of this.#jobs.toReversed()) {
      const start = readStart(this.run, spec.job);
      if (start) yield { spec, start, result: readResult(this.run, spec.job) };
    }
  }

  get #taskCause() {
    return this.task?.cause?.type === 'task' ? this.task.cause : undefined;
  }

  #since(first: Spec | null): Spec[] {
    return this.#jobs.slice(first ? this.#jobs.indexOf(first) : 0);
  }

  #resultOf({ job }: Spec): Result | null {
    return unlessDamaged(() => readResult(this.run, job));
  }
}
