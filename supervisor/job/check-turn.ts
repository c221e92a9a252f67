// Checks take turns under `max_parallel_checks`, and with the forks that edit the same checkout. A
// turn is a file in a running job's folder, which names that checkout. So it needs no process: it
// passes to whoever adopts the job, and ends with the job at the latest.

import { existsSync, writeFileSync } from 'node:fs';
import { checkoutTop } from '../../registry/checkout.ts';
import { type LockedRun, withLock } from '../../registry/lock.ts';
import { listMarkers, type Marker } from '../../registry/markers.ts';
import { ownerCheck } from '../../registry/owners.ts';
import { NO_PROGRESS } from '../../registry/progress.ts';
import type { Run } from '../../registry/run.ts';
import { attachStep, readHeartbeat, readStop, writeHeartbeat } from '../../registry/running.ts';
import { readSettings } from '../../registry/settings.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { readIfPresent, removeIfPresent, rename, touch } from '../../system/files.ts';
import { isoTime, unlessDamaged } from '../../system/records.ts';
import { Wake } from '../../system/wake.ts';
import type { Job, Watcher } from './job.ts';
import { Halt } from './steps.ts';

const WAITING = 'check.waiting';
const HOLDING = 'check.turn';
const EDITING = 'edit.turn';
const WAITING_TO_EDIT = 'edit.waiting';
const POLL_MS = 2000;

const WAITS = {
  [WAITING]: { step: 'check', activity: 'Waiting for its turn to run the check' },
  [WAITING_TO_EDIT]: { step: 'checkout', activity: "Waiting for another fork's check to end" },
} as const;
type Wait = keyof typeof WAITS;

/** Runs a job's check once it is its turn. The wait counts towards neither deadline nor stall. */
export async function inCheckTurn<T>(
  job: Job,
  watcher: Watcher,
  runCheck: () => Promise<T>,
): Promise<T> {
  const { run, id } = job;
  // A visitor starts no check, and one that has begun is only watched.
  const mayStartOne = watcher.role !== 'visitor' && !attachStep(run, id, 'check')?.hasBegun();
  if (mayStartOne) await takeTurn(job);
  const ran = await runCheck();
  removeIfPresent(run.jobPath(id, HOLDING));
  return ran;
}

/** Waits until no check runs in the job's checkout. */
export async function takeEditTurn(job: Job): Promise<void> {
  const { run, id } = job;
  const checkout = checkoutOf(job);
  // Each side makes its own mark before it looks for the other's, so both cannot go ahead.
  const claim = () => {
    if (isMarked(run, HOLDING, checkout)) return false;
    writeFileSync(run.jobPath(id, EDITING), checkout);
    if (!isMarked(run, HOLDING, checkout)) return true;
    endEditTurn(job);
    return false;
  };
  endEditTurn(job);
  if (claim()) return;
  touch(run.jobPath(id, WAITING_TO_EDIT));
  await waitUntil(job, WAITING_TO_EDIT, claim);
}

export function endEditTurn({ run, id }: Job): void {
  removeIfPresent(run.jobPath(id, EDITING));
}

async function takeTurn(job: Job): Promise<void> {
  const { run, id, spec } = job;
  if (existsSync(run.jobPath(id, HOLDING))) return;
  const isUnlimited = spec.worktree && limitOf(run) === Number.POSITIVE_INFINITY;
  // Noted even with no limit, because `init` may set one while this check runs.
  if (isUnlimited) return touch(run.jobPath(id, HOLDING));

  const checkout = spec.worktree ? '' : checkoutOf(job);
  writeFileSync(run.jobPath(id, WAITING), checkout);
  const claim = async () =>
    isNext(run, id) && (await withLock(run, (locked) => claimTurn(locked, id, checkout)));
  await waitUntil(job, WAITING, claim);
}

/** @param mark The job's file that says that it waits. */
async function waitUntil(job: Job, mark: Wait, claim: () => boolean | Promise<boolean>) {
  const { run, id } = job;
  const wake = new Wake([run.dir, run.indexPath('running'), run.jobPath(id)], 'heartbeat');
  try {
    for (;;) {
      if (!existsSync(run.jobPath(id, mark))) throw new Halt('deleted');
      const stop = readStop(run, id);
      if (stop) throw new Halt(stop);
      if (await claim()) return;
      showWaiting(job, mark);
      await wake.next(POLL_MS);
    }
  } finally {
    wake.close();
    removeIfPresent(run.jobPath(id, mark));
  }
}

function claimTurn(run: LockedRun, job: string, checkout: string): boolean {
  if (!isNext(run, job)) return false;
  rename(run.jobPath(job, WAITING), run.jobPath(job, HOLDING));
  if (checkout === '' || !isMarked(run, EDITING, checkout)) return true;
  rename(run.jobPath(job, HOLDING), run.jobPath(job, WAITING));
  return false;
}

function checkoutOf({ start }: Job): string {
  return checkoutTop(start.cwd) ?? start.cwd;
}

/** Whether a running job has this mark for this checkout. */
function isMarked(run: Run, mark: string, checkout: string): boolean {
  return listMarkers(run, 'running').some(
    ({ job }) => readIfPresent(run.jobPath(job, mark)) === checkout,
  );
}

/** Free turns go to the jobs that were queued first. */
function isNext(run: Run, job: string): boolean {
  const isAlive = ownerCheck(run);
  const running = listMarkers(run, 'running');
  const having = (file: string) =>
    running.filter((marker) => existsSync(run.jobPath(marker.job, file)));
  const free = Math.max(0, limitOf(run) - having(HOLDING).length);
  const checkoutIn = (marker: Marker, mark: string) => readIfPresent(run.jobPath(marker.job, mark));
  const beingEdited = new Set(having(EDITING).map((marker) => checkoutIn(marker, EDITING)));
  return having(WAITING)
    .filter((marker) => isAlive(marker.owner) && !beingEdited.has(checkoutIn(marker, WAITING)))
    .slice(0, free)
    .some((marker) => marker.job === job);
}

function limitOf(run: Run): number {
  const settings = unlessDamaged(() => readSettings(run));
  // With a damaged config the limit is unknown, and one at a time keeps any.
  return settings ? (settings.max_parallel_checks ?? Number.POSITIVE_INFINITY) : 1;
}

function showWaiting({ run, id }: Job, wait: Wait): void {
  const last = readHeartbeat(run, id);
  if (!last && wait === WAITING) return;
  writeHeartbeat(run, id, {
    ...WAITS[wait],
    heartbeat_at: isoTime(),
    supervisor_pid: process.pid,
    agent_pid: null,
    clocks: { age_s: last?.clocks.age_s ?? 0, quiet_s: 0, monotonic_s: monotonicSeconds() },
    processes: [],
    approvals: [],
    progress: last?.progress ?? NO_PROGRESS,
  });
}
