import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLock } from '../registry/lock.ts';
import { contactStamp } from '../registry/markers.ts';
import { self } from '../registry/owners.ts';
import type { Run } from '../registry/run.ts';
import { IdleTimer } from '../system/clock.ts';
import { orNull } from '../system/errors.ts';
import { refresh, removeIfPresent } from '../system/files.ts';
import { isoTime } from '../system/records.ts';
import { Wake } from '../system/wake.ts';
import { release } from './adopt.ts';
import { loadJob, type Watcher } from './job/job.ts';
import { runJob } from './job/run-job.ts';
import { callBack, dueCallbacks } from './queue/callbacks.ts';
import { Scheduler } from './scheduler.ts';

const TICK_MS = 1000;
/** With nothing queued, a tick only looks for jobs that a dead sibling has left. */
const IDLE_TICK_MS = 4000;
const CALLBACKS_AT_ONCE = 16;
/** After this many failures in a row we leave, so that the next command meets the error itself. */
const MAX_FAILURES = 3;
/** A launcher holds the lock while it writes its jobs, and there may be thousands. */
const LAUNCH_PATIENCE_MS = 10 * 60_000;

/** The life of one supervisor: it stays for as long as it has work in the run. */
export class Supervisor {
  readonly #run: Run;
  readonly #env: NodeJS.ProcessEnv;
  readonly #scheduler: Scheduler;
  readonly #wake: Wake;
  readonly #contact = new IdleTimer();
  readonly #inHand = new Set<string>();
  readonly #failures = new Map<string, number>();
  #isWaiting = false;

  constructor(run: Run, env: NodeJS.ProcessEnv) {
    this.#run = run;
    this.#env = env;
    this.#scheduler = new Scheduler(run, env);
    this.#wake = new Wake([
      run.dir,
      run.path('bases'),
      run.indexPath('queued'),
      run.indexPath('running'),
    ]);
  }

  async serve(): Promise<void> {
    const sign = this.#run.indexPath('supervisors', self());
    try {
      await withLock(this.#run, () => {}, LAUNCH_PATIENCE_MS);
      while ((await this.#hasWork()) || this.#inHand.size > 0) {
        orNull(() => refresh(sign));
        await this.#wake.next(this.#isWaiting ? TICK_MS : IDLE_TICK_MS);
      }
    } finally {
      this.#wake.close();
      orNull(() => removeIfPresent(sign));
    }
  }

  async #hasWork(): Promise<boolean> {
    if (!this.#run.exists()) return false;
    const isDone = await this.#retrying('the queue', () =>
      this.#scheduler.advance(this.#unattendedS()),
    );
    const duties = orNull(() => this.#scheduler.duties());
    for (const job of duties?.running ?? []) {
      void this.#take(job, () => this.#watch(job));
    }
    const callbacks = (orNull(() => dueCallbacks(this.#run)) ?? []).filter(
      ({ owner }) => owner === self(),
    );
    for (const marker of callbacks.slice(0, CALLBACKS_AT_ONCE)) {
      void this.#take(`on-done of ${marker.job}`, () => callBack(this.#run, marker, this.#env));
    }
    this.#isWaiting = duties?.isWaiting ?? true;
    if (!isDone || !duties) return !this.#hasGivenUp('the queue');
    return duties.isWaiting && !duties.running.some((job) => this.#hasGivenUp(job));
  }

  /** Does one piece of long work, unless it is in hand already. */
  async #take(subject: string, work: () => Promise<void>): Promise<void> {
    if (this.#inHand.has(subject) || this.#hasGivenUp(subject)) return;
    this.#inHand.add(subject);
    await this.#retrying(subject, work);
    this.#inHand.delete(subject);
    this.#wake.now();
  }

  async #watch(job: string): Promise<void> {
    const unfinished = await runJob(loadJob(this.#run, job), this.#watcherFor(job));
    this.#scheduler.admitted.delete(job);
    if (unfinished && this.#run.exists()) {
      await withLock(this.#run, (locked) => release(locked, job, unfinished));
    }
  }

  #watcherFor(job: string): Watcher {
    const runBudgetUsd = () => this.#scheduler.settings.budget_usd;
    return {
      env: this.#env,
      role: this.#scheduler.admitted.has(job) ? 'starter' : 'adopter',
      unattendedS: () => this.#unattendedS(),
      runBudgetUsd,
      onSpend: () => runBudgetUsd() !== undefined && this.#wake.now(),
    };
  }

  #unattendedS(): number {
    return this.#contact.read(contactStamp(this.#run));
  }

  /** Returns whether the work succeeded. A failure is logged, and waited out before the next try. */
  async #retrying(subject: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      this.#failures.delete(subject);
      return true;
    } catch (error) {
      const failures = (this.#failures.get(subject) ?? 0) + 1;
      this.#failures.set(subject, failures);
      if (failures <= MAX_FAILURES) logFailure(this.#run, subject, error);
      await sleep(TICK_MS);
      return false;
    }
  }

  /** While other jobs keep us here anyway, we go on trying. */
  #hasGivenUp(subject: string): boolean {
    const hasHealthyJob = [...this.#inHand].some((job) => !this.#failures.has(job));
    return !hasHealthyJob && (this.#failures.get(subject) ?? 0) >= MAX_FAILURES;
  }
}

export function logFailure(run: Run, subject: string, error: unknown): void {
  const detail = error instanceof Error ? error.stack : String(error);
  orNull(() => appendFileSync(run.path('supervisor.log'), `${isoTime()} ${subject}: ${detail}\n`));
}
