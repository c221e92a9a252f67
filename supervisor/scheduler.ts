import { type Base, readBases } from '../registry/bases.ts';
import { addHold, type Hold, isInForce, readAllHolds, readHolds } from '../registry/holds.ts';
import { readKillRequests } from '../registry/kill-requests.ts';
import type { LockedRun } from '../registry/lock.ts';
import { withLock } from '../registry/lock.ts';
import { self } from '../registry/owners.ts';
import { readPricesLeniently } from '../registry/prices.ts';
import { type Ending, hasResult, latestResult, OK } from '../registry/result.ts';
import type { Run } from '../registry/run.ts';
import {
  attachStep,
  readAgentStop,
  readStop,
  requestAgentStop,
  requestStop,
} from '../registry/running.ts';
import { DEFAULT_SETTINGS, readSettings, type Settings } from '../registry/settings.ts';
import { isRemote, isUpkeep } from '../registry/spec.ts';
import { isBudgetSpent } from '../registry/spend.ts';
import { readWindows } from '../registry/usage-windows.ts';
import { isoTime, unlessDamaged } from '../system/records.ts';
import { findAbandonedWork, isEmpty, needsPings, takeOver } from './adopt.ts';
import { warmthOf } from './bases/warmth.ts';
import { runBudgetEnding } from './job/budget.ts';
import { isNearlyOrphaned, isOrphaned } from './job/watchdog.ts';
import { enqueue } from './plan/submit.ts';
import { upkeepJob } from './plan/successors.ts';
import { type Action, planQueue } from './queue/admission.ts';
import type { Entry } from './queue/entries.ts';
import { endedFaults } from './queue/faults.ts';
import { endUnstarted } from './queue/finish.ts';
import { QueueFront } from './queue/front.ts';
import { heldForPerson, holdFinder } from './queue/held.ts';
import { admit } from './queue/start.ts';
import { dueWindowHolds, windowHoldChange } from './queue/window-holds.ts';

/** Others must get the lock while a long queue is being ended. */
const CHANGES_PER_LOCK = 100;

/** A launcher holds the lock while it writes its jobs, and there may be thousands. */
export const LAUNCH_PATIENCE_MS = 10 * 60_000;

/** While no job could start, a tick only looks for orphans and a dead sibling's jobs. */
export const SLOW_TICK_MS = 4000;

type Change = (run: LockedRun) => void;

export interface Duties {
  /** Our jobs that have left the queue. */
  running: string[];
  /** Whether we have queued jobs that can still start, or a base to keep warm. */
  isWaiting: boolean;
  /** Whether all that they wait for is a slot, which shows as a change to the run's files. */
  mayTickSlowly: boolean;
}

/** One supervisor's part in moving a run's queue. */
export class Scheduler {
  /** The last settings that could be read: a damaged config must not stop running jobs. */
  settings: Settings;
  /** The jobs that this supervisor, or one whose keeper it was, took from the queue. */
  readonly admitted = new Set<string>();
  readonly #run: Run;
  readonly #env: NodeJS.ProcessEnv;
  readonly #queue: QueueFront;
  /** The running jobs, and the front of the queue. */
  #entries: Entry[] = [];
  #bases: Base[] = [];
  #waitsOnlyForSlot = false;

  constructor(run: Run, env: NodeJS.ProcessEnv) {
    this.#run = run;
    this.#env = env;
    this.#queue = new QueueFront(run);
    // Until the config has been read, the budget is unknown and nothing may start.
    this.settings = { ...DEFAULT_SETTINGS, max_parallel: 0 };
  }

  /** Looks without the lock, and takes it only to look again and act. */
  async advance(unattendedS: number): Promise<void> {
    if (this.#changes(unattendedS).length === 0) return;
    await withLock(this.#run, (locked) => this.#act(locked, unattendedS), LAUNCH_PATIENCE_MS);
    this.#look();
  }

  duties(): Duties {
    const run = this.#run;
    const own = this.#entries.filter(({ owner }) => owner === self());
    const running = own.filter(({ stage }) => stage === 'running').map(({ job }) => job);

    const bases = this.#bases;
    const hasNoBase = ({ spec }: Entry) => !bases.some(({ name }) => name === spec.base);
    const held = heldForPerson(this.#entries, readHolds(run), hasNoBase);
    const isKeepingWarm = bases.some(
      (base) => base.keep_warm?.owner === self() && needsPings(run, base),
    );
    const isWaiting =
      isKeepingWarm || own.some(({ job, stage }) => stage === 'queued' && !held.has(job));
    return { running, isWaiting, mayTickSlowly: !isWaiting || this.#waitsOnlyForSlot };
  }

  #act(run: LockedRun, unattendedS: number): void {
    const changes = this.#changes(unattendedS).slice(0, CHANGES_PER_LOCK);
    const before = new Set(this.admitted);
    for (const change of changes) change(run);
    const started = [...this.admitted].filter((job) => !before.has(job));
    if (started.length === changes.length) this.#queue.noteStarts(run, started);
  }

  #look() {
    const run = this.#run;
    this.settings = unlessDamaged(() => readSettings(run)) ?? this.settings;
    const allHolds = readAllHolds(run);
    // Such a hold names jobs one by one, so the first forks in the queue do not stand for the rest.
    const { entries, unreadable } = allHolds.some(({ kind }) => kind === 'orphaned')
      ? this.#queue.readAll()
      : this.#queue.read(Math.max(this.settings.max_parallel, this.settings.max_remote));
    this.#entries = entries;
    this.#bases = readBases(run);
    return { entries, unreadable, allHolds };
  }

  /** What must be done next. Jobs start only when nothing else is due. */
  #changes(unattendedS: number): Change[] {
    const run = this.#run;
    const now = Date.now();
    const { entries, unreadable, allHolds } = this.#look();
    const holds = allHolds.filter((hold) => isInForce(hold, now));

    const kills = this.#unfinishedKills();
    if (kills.length > 0) return kills;
    if (!isEmpty(findAbandonedWork(run, entries, this.#env))) return [this.#adopt];
    const { budget_usd: budgetUsd, max_window_percent: maxPercent } = this.settings;
    if (isBudgetSpent(run, budgetUsd)) return this.#endAll(budgetUsd);
    const newHold =
      this.#holdOrphans(holds, unattendedS) ??
      windowHoldChange(holds, dueWindowHolds(readWindows(run), maxPercent, now));
    if (newHold) return [newHold];

    const slotted = [...entries.filter(({ spec }) => !isUpkeep(spec.kind)), ...unreadable];
    const running = slotted.filter(({ stage }) => stage === 'running').length;
    const away = entries.filter(({ stage, spec }) => stage === 'running' && isRemote(spec)).length;
    const freeSlots = this.settings.max_parallel - (running - away);
    this.#waitsOnlyForSlot = freeSlots <= 0 && !this.#bases.some((base) => isPingNear(base, now));
    const plan = planQueue({
      now,
      hasSucceeded: (name) => unlessDamaged(() => latestResult(run, name))?.status === 'ok',
      entries,
      bases: this.#bases,
      holds,
      endedHolds: endedFaults(allHolds, now),
      prices: readPricesLeniently(run),
      freeSlots,
      freeRemoteSlots: this.settings.max_remote - away,
    });
    const isTooLate = (action: Action) =>
      action.type === 'start' && isNearlyOrphaned(unattendedS, action.entry.spec.settings);
    return plan
      .filter((action) => action.owner === self() && !isTooLate(action))
      .map((action) => (locked) => this.#carryOut(locked, action));
  }

  readonly #adopt: Change = (run) => {
    takeOver(run, findAbandonedWork(run, this.#queue.readAll().entries, this.#env), self());
  };

  /** A `kill` that is itself killed leaves jobs that must never start. */
  #unfinishedKills(): Change[] {
    return readKillRequests(this.#run).flatMap(({ jobs, ending }) => {
      const chosen = new Set(jobs);
      const isOursToEnd = ({ job, owner, isOwned }: Entry) =>
        chosen.has(job) && (owner === self() || !isOwned);
      return this.#entries.filter(isOursToEnd).flatMap((entry) => this.#end(entry, ending));
    });
  }

  /** Whichever supervisor sees the budget spent ends everybody's jobs, but not their free steps. */
  #endAll(budgetUsd: number): Change[] {
    const run = this.#run;
    const ending = runBudgetEnding(budgetUsd);
    return this.#entries.flatMap((entry) => {
      const { job, stage } = entry;
      const hasAgent = stage === 'running' && unlessDamaged(() => attachStep(run, job, 'agent'));
      if (!hasAgent) return this.#end(entry, ending);
      return readAgentStop(run, job) ? [] : [() => requestAgentStop(run, job, ending)];
    });
  }

  #end(entry: Entry, ending: Ending): Change[] {
    if (entry.stage === 'queued') return [(run) => endUnstarted(run, entry, ending)];
    return readStop(this.#run, entry.job) ? [] : [(run) => requestStop(run, entry.job, ending)];
  }

  #holdOrphans(holds: Hold[], unattendedS: number): Change | null {
    const earlier = holds.filter((hold) => hold.kind === 'orphaned');
    const holdOn = holdFinder(earlier);
    const isOrphan = ({ stage, owner, spec }: Entry) =>
      stage === 'queued' &&
      owner === self() &&
      isOrphaned(unattendedS, spec.settings) &&
      !holdOn(spec);
    if (!this.#entries.some(isOrphan)) return null;
    const orphans = this.#queue.readAll().entries.filter(isOrphan);
    const jobs = [...earlier.flatMap((hold) => hold.jobs), ...orphans.map(({ job }) => job)];
    const message = `Nobody called forks for ${Math.floor(unattendedS)} s.`;
    return (locked) => addHold(locked, { kind: 'orphaned', since: isoTime(), message, jobs });
  }

  #carryOut(run: LockedRun, action: Action): void {
    if (action.type === 'upkeep') {
      enqueue(run, [upkeepJob(action.base, action.kind, action.billing)], self);
    } else if (action.type === 'end') {
      endUnstarted(run, action.entry, action.ending);
    } else if (hasResult(run, action.entry.job)) {
      // Its killer died half way through the booking. The result on file stands.
      endUnstarted(run, action.entry, OK);
    } else if (admit(run, action.entry, action.isProbe, this.#env)) {
      this.admitted.add(action.entry.job);
    }
  }
}

/** With a short TTL, the whole time for a ping could pass between two slow ticks. */
function isPingNear(base: Base, now: number): boolean {
  return warmthOf(base, now) === 'warm' && warmthOf(base, now + SLOW_TICK_MS) !== 'warm';
}
