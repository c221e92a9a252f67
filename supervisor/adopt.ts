import { type Base, readBases, updateBase } from '../registry/bases.ts';
import { endsAt, readHolds } from '../registry/holds.ts';
import type { LockedRun } from '../registry/lock.ts';
import {
  findUnfinished,
  listMarkers,
  type Marker,
  moveMarker,
  removeMarker,
} from '../registry/markers.ts';
import { NOBODY, ownerCheck, self } from '../registry/owners.ts';
import { readPricesLeniently } from '../registry/prices.ts';
import type { Run } from '../registry/run.ts';
import { readStart } from '../registry/running.ts';
import type { Billing } from '../registry/session.ts';
import { changeSign, listSigns } from '../registry/signs.ts';
import { unlessDamaged } from '../system/records.ts';
import { billingFor, isSamePayer } from './bases/billing.ts';
import { isKeptWarm, isWorthKeepingWarm } from './bases/upkeep.ts';
import { isOutOfSight } from './job/end-unreadable.ts';
import { loadJob } from './job/job.ts';
import type { Interruption } from './job/steps.ts';
import { dueCallbacks } from './queue/callbacks.ts';
import { type Entry, EntryReader } from './queue/entries.ts';
import { heldForPerson, stopsUpkeep } from './queue/held.ts';

/** Work whose supervisor has gone, and that a supervisor with some environment may take over. */
export interface AbandonedWork {
  jobs: Entry[];
  keptWarm: Base[];
  callbacks: Marker[];
}

export function isEmpty({ jobs, keptWarm, callbacks }: AbandonedWork): boolean {
  return jobs.length + keptWarm.length + callbacks.length === 0;
}

export function findAbandonedWork(
  run: Run,
  entries: Entry[],
  env: NodeJS.ProcessEnv,
): AbandonedWork {
  const isAlive = ownerCheck(run);
  const bases = readBases(run);
  const abandoned = entries.filter(({ isOwned }) => !isOwned);
  const unkept = bases.filter(({ keep_warm }) => keep_warm && !isAlive(keep_warm.owner));
  const callbacks = dueCallbacks(run).filter(({ owner }) => !isAlive(owner));
  if (abandoned.length === 0 && unkept.length === 0) return { jobs: [], keptWarm: [], callbacks };

  const mayPay = payerCheck(bases, env);
  const held = heldForPerson(
    entries,
    readHolds(run),
    ({ isOwned, spec }) => !isOwned && !mayPay(spec),
  );
  return {
    callbacks,
    // A running agent has its environment already, so anyone may watch it.
    jobs: abandoned.filter(({ stage, job }) =>
      stage === 'running' ? isWatchable(run, job) : !held.has(job),
    ),
    keptWarm: unkept.filter(
      (base) =>
        needsPings(run, base) &&
        mayPay({ ...base.profile, base: base.name, billing: base.billing }),
    ),
  };
}

export function takeOver(run: LockedRun, abandonedWork: AbandonedWork, newOwner: string): void {
  for (const marker of [...abandonedWork.jobs, ...abandonedWork.callbacks])
    moveMarker(run, marker, { owner: newOwner });
  for (const { name } of abandonedWork.keptWarm) {
    updateBase(run, name, (base) => ({
      ...base,
      keep_warm: base.keep_warm && { ...base.keep_warm, owner: newOwner },
    }));
  }
}

/**
 * Takes the work and the sign of the supervisor whose keeper this process was, if there is one.
 * Returns the running jobs that were started in our environment, as opposed to adopted into it.
 */
export function succeedPredecessor(run: LockedRun): string[] {
  const predecessor = listSigns(run).find(({ keeper }) => keeper === self());
  if (!predecessor) return [];
  const wasIts = ({ owner }: { owner: string }) => owner === predecessor.owner;
  const work = {
    jobs: new EntryReader(run)
      .read()
      .entries.filter(wasIts)
      .filter(({ stage, job }) => stage === 'queued' || isWatchable(run, job)),
    keptWarm: readBases(run).filter(({ keep_warm }) => keep_warm && wasIts(keep_warm)),
    callbacks: listMarkers(run, 'notifying').filter(wasIts),
  };
  takeOver(run, work, self());
  changeSign(run, predecessor.owner, { owner: self() });
  const wasStartedHere = ({ stage, job }: Entry) =>
    stage === 'running' && readStart(run, job)?.environment === predecessor.environment;
  return work.jobs.filter(wasStartedHere).map(({ job }) => job);
}

function isWatchable(run: Run, job: string): boolean {
  return unlessDamaged(() => loadJob(run, job)) !== null && !isOutOfSight(run, job);
}

/** Gives up a job that `runJob` could not finish. */
export function release(run: LockedRun, job: string, why: Interruption): void {
  const marker = findUnfinished(run, job);
  if (marker?.owner !== self()) return;
  if (why === 'deleted') removeMarker(run, marker);
  else
    moveMarker(run, marker, { owner: NOBODY, stage: why === 'needs_queue' ? 'queued' : 'running' });
}

export function needsPings(run: Run, base: Base): boolean {
  const now = Date.now();
  if (!isKeptWarm(base, now)) return false;
  const prices = readPricesLeniently(run);
  const isHeld = readHolds(run).some(
    (hold) => endsAt(hold) === null && stopsUpkeep(hold, base, base.billing),
  );
  return isWorthKeepingWarm(base, prices, now) && !isHeld;
}

interface Payable {
  base: string;
  driver: string;
  billing: Billing;
}

/** Tells whether a job, started from this environment, would be billed as it was meant to be. */
export function payerCheck(bases: Base[], env: NodeJS.ProcessEnv, isSame = isSamePayer) {
  const payers = new Map<string, Billing>();
  return ({ base: name, driver, billing }: Payable): boolean => {
    const base = bases.find((candidate) => candidate.name === name);
    if (!base) return false;
    const key = `${name} ${driver} ${billing.trusts_project}`;
    const payer =
      payers.get(key) ?? billingFor({ ...base.profile, driver }, env, billing.trusts_project);
    payers.set(key, payer);
    return isSame(billing, payer);
  };
}
