// `max_parallel_checks`. A turn is a file in a running job's folder, so it needs no process: it
// passes to whoever adopts the job, and ends with the job at the latest.

import { existsSync } from 'node:fs';
import { type LockedRun, withLock } from '../../registry/lock.ts';
import { listMarkers } from '../../registry/markers.ts';
import { ownerCheck } from '../../registry/owners.ts';
import type { Run } from '../../registry/run.ts';
import { attachStep, readHeartbeat, readStop, writeHeartbeat } from '../../registry/running.ts';
import { readSettings } from '../../registry/settings.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { removeIfPresent, rename, touch } from '../../system/files.ts';
import { isoTime, unlessDamaged } from '../../system/records.ts';
import { Wake } from '../../system/wake.ts';
import type { Job, Watcher } from './job.ts';
import { Halt } from './steps.ts';

const WAITING = 'check.waiting';
const HOLDING = 'check.turn';
const POLL_MS = 2000;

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

async function takeTurn(job: Job): Promise<void> {
  const { run, id } = job;
  if (existsSync(run.jobPath(id, HOLDING))) return;
  // Noted even with no limit, because `init` may set one while this check runs.
  if (limitOf(run) === Number.POSITIVE_INFINITY) return touch(run.jobPath(id, HOLDING));

  touch(run.jobPath(id, WAITING));
  const wake = new Wake([run.dir, run.indexPath('running'), run.jobPath(id)], 'heartbeat');
  try {
    for (;;) {
      if (!existsSync(run.jobPath(id, WAITING))) throw new Halt('deleted');
      const stop = readStop(run, id);
      if (stop) throw new Halt(stop);
      if (isNext(run, id) && (await withLock(run, (locked) => claimTurn(locked, id)))) return;
      showWaiting(job);
      await wake.next(POLL_MS);
    }
  } finally {
    wake.close();
    removeIfPresent(run.jobPath(id, WAITING));
  }
}

function claimTurn(run: LockedRun, job: string): boolean {
  if (!isNext(run, job)) return false;
  rename(run.jobPath(job, WAITING), run.jobPath(job, HOLDING));
  return true;
}

/** Free turns go to the jobs that were queued first. */
function isNext(run: Run, job: string): boolean {
  const isAlive = ownerCheck(run);
  const running = listMarkers(run, 'running');
  const having = (file: string) =>
    running.filter((marker) => existsSync(run.jobPath(marker.job, file)));
  const free = Math.max(0, limitOf(run) - having(HOLDING).length);
  return having(WAITING)
    .filter(({ owner }) => isAlive(owner))
    .slice(0, free)
    .some((marker) => marker.job === job);
}

function limitOf(run: Run): number {
  const settings = unlessDamaged(() => readSettings(run));
  // With a damaged config the limit is unknown, and one at a time keeps any.
  return settings ? (settings.max_parallel_checks ?? Number.POSITIVE_INFINITY) : 1;
}

function showWaiting({ run, id }: Job): void {
  const last = readHeartbeat(run, id);
  if (!last) return;
  writeHeartbeat(run, id, {
    ...last,
    heartbeat_at: isoTime(),
    supervisor_pid: process.pid,
    agent_pid: null,
    step: 'check',
    activity: 'Waiting for its turn to run the check',
    clocks: { age_s: last.clocks.age_s, quiet_s: 0, monotonic_s: monotonicSeconds() },
    processes: [],
  });
}
