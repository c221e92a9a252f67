import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type LockedRun, withLock } from '../registry/lock.ts';
import { contactStamp } from '../registry/markers.ts';
import { self } from '../registry/owners.ts';
import type { Run } from '../registry/run.ts';
import {
  changeSign,
  createSign,
  findSign,
  refreshSign,
  removeSign,
  type Sign,
} from '../registry/signs.ts';
import { IdleTimer } from '../system/clock.ts';
import { orNull } from '../system/errors.ts';
import { keepAwake } from '../system/processes/power.ts';
import { isoTime } from '../system/records.ts';
import { Wake } from '../system/wake.ts';
import { release, succeedPredecessor } from './adopt.ts';
import { loadJob, type Watcher } from './job/job.ts';
import { runJob } from './job/run-job.ts';
import { callBack, dueCallbacks } from './queue/callbacks.ts';
import { LAUNCH_PATIENCE_MS, Scheduler, SLOW_TICK_MS } from './scheduler.ts';

const TICK_MS = 1000;
/** How long we stay after our last job, so that a loop of commands finds us. */
const LINGER_MS = 5000;
const LINGER_TICK_MS = 200;
const CALLBACKS_AT_ONCE = 16;
/** After this many failures in a row we leave, so that the next command meets the error itself. */
const MAX_FAILURES = 3;

/** The life of one supervisor: it stays for as long as it has work in the run, and a little longer. */
export class Supervisor {
  readonly #run: Run;
  readonly #env: NodeJS.ProcessEnv;
  readonly #scheduler: Scheduler;
  readonly #wake: Wake;
  readonly #contact = new IdleTimer();
  readonly #inHand = new Set<string>();
  readonly #failures = new Map<string, number>();
  #tickMs = TICK_MS;

  constructor(run: Run, env: NodeJS.ProcessEnv) {
    this.#run = run;
    this.#env = env;
    this.#scheduler = new Scheduler(run, env);
    this.#wake = new Wake([
      run.dir,
      run.path('bases'),
      run.indexPath('queued'),
      // A job can be read only once it has left this folder, a moment after its marker is queued.
      run.path('staging'),
      run.indexPath('running'),
    ]);
  }

  /** @param keeper The process that takes our place if we die. */
  async serve(keeper: string | null): Promise<void> {
    try {
      await withLock(this.#run, (locked) => this.#begin(locked, keeper), LAUNCH_PATIENCE_MS);
      for (;;) {
        await this.#workUntilIdle();
        await this.#setOpen(false);
        // A launcher may have handed us jobs just before that, but none can after it.
        if (!(await this.#tick())) return;
        await this.#setOpen(true);
      }
    } finally {
      this.#wake.close();
      const sign = this.#sign();
      if (sign) removeSign(this.#run, sign);
    }
  }

  #begin(run: LockedRun, keeper: string | null): void {
    for (const job of succeedPredecessor(run)) this.#scheduler.admitted.add(job);
    const owner = self();
    if (findSign(run, owner)) changeSign(run, owner, { keeper });
    // Its launcher died before it could write one.
    else createSign(run, { owner, environment: null, keeper, isOpen: false });
  }

  /** Null once the run's folder is being deleted. */
  #sign(): Sign | null {
    return orNull(() => findSign(this.#run, self()));
  }

  async #setOpen(isOpen: boolean): Promise<void> {
    const sign = this.#sign();
    if (!sign || sign.isOpen === isOpen) return;
    const change = (locked: LockedRun) => changeSign(locked, self(), { isOpen });
    await withLock(this.#run, change, LAUNCH_PATIENCE_MS);
  }

  async #workUntilIdle(): Promise<void> {
    let idleSince: number | null = null;
    for (;;) {
      if (await this.#tick()) {
        idleSince = null;
        await this.#wake.next(this.#tickMs);
        continue;
      }
      idleSince ??= performance.now();
      const mayLinger = this.#failures.size === 0 && this.#sign()?.isOpen;
      if (!mayLinger || performance.now() - idleSince > LINGER_MS) return;
      await this.#wake.next(LINGER_TICK_MS);
    }
  }

  /** Returns whether there is a reason to stay. */
  async #tick(): Promise<boolean> {
    const sign = this.#sign();
    if (sign) refreshSign(this.#run, sign);
    const isWaiting = await this.#moveQueue();
    keepAwake(this.#inHand.size > 0);
    return isWaiting || this.#inHand.size > 0;
  }

  /** Returns whether we have jobs that wait to start. */
  async #moveQueue(): Promise<boolean> {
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
    this.#tickMs = duties?.mayTickSlowly ? SLOW_TICK_MS : TICK_MS;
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
  // A new file would make the `rm -r` fail that is deleting the run.
  if (!existsSync(run.indexPath('lock'))) return;
  const detail = error instanceof Error ? error.stack : String(error);
  orNull(() => appendFileSync(run.path('supervisor.log'), `${isoTime()} ${subject}: ${detail}\n`));
}
