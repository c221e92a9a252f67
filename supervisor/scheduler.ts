import { type Base, readBases } from '../registry/bases.ts';
import { addHold, type Hold, readHolds } from '../registry/holds.ts';
import type { LockedRun } from '../registry/lock.ts';
import { withLock } from '../registry/lock.ts';
import { self } from '../registry/owners.ts';
import { readPricesLeniently } from '../registry/prices.ts';
import { hasResult, latestResult, OK } from '../registry/result.ts';
import type { Run } from '../registry/run.ts';
import { readStop, requestStop } from '../registry/running.ts';
import { DEFAULT_SETTINGS, readSettings, type Settings } from '../registry/settings.ts';
import { isRemote, isUpkeep } from '../registry/spec.ts';
import { spentUsd } from '../registry/spend.ts';
import { isoTime, unlessDamaged } from '../system/records.ts';
import { findAbandonedWork, isEmpty, needsKeeper, takeOver } from './adopt.ts';
import { runBudgetEnding } from './job/budget.ts';
import { isNearlyOrphaned, isOrphaned } from './job/watchdog.ts';
import { upkeepJob } from './plan/follow-ups.ts';
import { enqueue } from './plan/submit.ts';
import { type Action, planQueue } from './queue/admission.ts';
import { type Entry, EntryReader } from './queue/entries.ts';
import { commit, unstartedOutcome } from './queue/finish.ts';
import { heldForPerson, holdFinder } from './queue/held.ts';
import { admit } from './queue/start.ts';

/** Others must get the lock while a long queue is being ended. */
const CHANGES_PER_LOCK = 100;

type Change = (run: LockedRun) => void;

export interface Duties {
  /** Our jobs that have left the queue. */
  running: string[];
  /** Whether we have queued jobs that can still start, or a base to keep warm. */
  isWaiting: boolean;
}

/** One supervisor's part in moving a run's queue. */
export class Scheduler {
  /** The last settings that could be read: a damaged config must not stop running jobs. */
  settings: Settings;
  /** The jobs that this supervisor took from the queue itself. */
  readonly admitted = new Set<string>();
  readonly #run: Run;
  readonly #env: NodeJS.ProcessEnv;
  readonly #reader: EntryReader;
  #entries: Entry[] = [];
  #bases: Base[] = [];

  constructor(run: Run, env: NodeJS.ProcessEnv) {
    this.#run = run;
    this.#env = env;
    this.#reader = new EntryReader(run);
    // Until the config has been read, the budget is unknown and nothing may start.
    this.settings = { ...DEFAULT_SETTINGS, max_parallel: 0 };
  }

  /** Looks without the lock, and takes it only to look again and act. */
  async advance(unattendedS: number): Promise<void> {
    if (this.#changes(unattendedS).length === 0) return;
    await withLock(this.#run, (locked) => {
      for (const change of this.#changes(unattendedS).slice(0, CHANGES_PER_LOCK)) change(locked);
    });
    this.#entries = this.#reader.read().entries;
    this.#bases = readBases(this.#run);
  }

  duties(): Duties {
    const run = this.#run;
    const own = this.#entries.filter(({ owner }) => owner === self());
    const running = own.filter(({ stage }) => stage === 'running').map(({ job }) => job);

    const bases = this.#bases;
    const hasNoBase = ({ spec }: Entry) => !bases.some(({ name }) => name === spec.base);
    const held = heldForPerson(this.#entries, readHolds(run), hasNoBase);
    const isKeeper = bases.some(
      (base) => base.keep_warm?.owner === self() && needsKeeper(run, base),
    );
    return {
      running,
      isWaiting: isKeeper || own.some(({ job, stage }) => stage === 'queued' && !held.has(job)),
    };
  }

  #changes(unattendedS: number): Change[] {
    const run = this.#run;
    this.settings = unlessDamaged(() => readSettings(run)) ?? this.settings;
    const { entries, unreadable } = this.#reader.read();
    this.#entries = entries;
    this.#bases = readBases(run);

    const abandonedWork = findAbandonedWork(run, entries, this.#env);
    if (!isEmpty(abandonedWork)) return [(locked) => takeOver(locked, abandonedWork, self())];
    const budgetUsd = this.settings.budget_usd;
    if (budgetUsd !== undefined && spentUsd(run) >= budgetUsd) return this.#endAll(budgetUsd);
    const holds = readHolds(run);
    const holdOrphans = this.#holdOrphans(holds, unattendedS);
    if (holdOrphans) return [holdOrphans];

    const slotted = [...entries.filter(({ spec }) => !isUpkeep(spec.kind)), ...unreadable];
    const running = slotted.filter(({ stage }) => stage === 'running').length;
    const away = entries.filter(({ stage, spec }) => stage === 'running' && isRemote(spec)).length;
    const plan = planQueue({
      now: Date.now(),
      hasSucceeded: (name) => unlessDamaged(() => latestResult(run, name))?.status === 'ok',
      entries,
      bases: this.#bases,
      holds,
      prices: readPricesLeniently(run),
      freeSlots: this.settings.max_parallel - (running - away),
      freeRemoteSlots: this.settings.max_remote - away,
    });
    const isTooLate = (action: Action) =>
      action.type === 'start' && isNearlyOrphaned(unattendedS, action.entry.spec.settings);
    return plan
      .filter((action) => action.owner === self() && !isTooLate(action))
      .map((action) => (locked) => this.#carryOut(locked, action));
  }

  /** Whichever supervisor sees the budget spent ends everybody's jobs. */
  #endAll(budgetUsd: number): Change[] {
    const run = this.#run;
    const ending = runBudgetEnding(budgetUsd);
    const stops = this.#entries
      .filter(({ stage, job }) => stage === 'running' && !readStop(run, job))
      .map((entry) => () => requestStop(run, entry.job, ending));
    const endings = this.#entries
      .filter(({ stage }) => stage === 'queued')
      .map(
        (entry): Change =>
          (locked) =>
            commit(locked, entry, unstartedOutcome(ending)),
      );
    return [...stops, ...endings];
  }

  #holdOrphans(holds: Hold[], unattendedS: number): Change | null {
    const earlier = holds.filter((hold) => hold.kind === 'orphaned');
    const holdOn = holdFinder(earlier);
    const orphans = this.#entries.filter(
      ({ stage, owner, spec }) =>
        stage === 'queued' &&
        owner === self() &&
        isOrphaned(unattendedS, spec.settings) &&
        !holdOn(spec),
    );
    if (orphans.length === 0) return null;
    const jobs = [...earlier.flatMap((hold) => hold.jobs), ...orphans.map(({ job }) => job)];
    const message = `Nobody called forks for ${Math.floor(unattendedS)} s.`;
    return (locked) => addHold(locked, { kind: 'orphaned', since: isoTime(), message, jobs });
  }

  #carryOut(run: LockedRun, action: Action): void {
    if (action.type === 'upkeep') {
      enqueue(run, [upkeepJob(action.base, action.kind, action.billing)], self);
    } else if (action.type === 'end') {
      commit(run, action.entry, unstartedOutcome(action.ending));
    } else if (hasResult(run, action.entry.job)) {
      // Its killer died half way through the booking. The result on file stands.
      commit(run, action.entry, unstartedOutcome(OK));
    } else {
      admit(run, action.entry, action.isProbe, this.#env);
      this.admitted.add(action.entry.job);
    }
  }
}
