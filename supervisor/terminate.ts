import { setTimeout as sleep } from 'node:timers/promises';
import { addKillRequest, pruneKillRequests, readKillRequests } from '../registry/kill-requests.ts';
import { type LockedRun, withLock } from '../registry/lock.ts';
import {
  isInPlace,
  listMarkers,
  type Marker,
  moveMarker,
  unfinishedMarkers,
} from '../registry/markers.ts';
import { isStopped, ownerCheck, self } from '../registry/owners.ts';
import type { Ending } from '../registry/result.ts';
import type { Run } from '../registry/run.ts';
import { readHeartbeat, requestStop } from '../registry/running.ts';
import { isRemote, readSpec } from '../registry/spec.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { platform } from '../system/processes/current.ts';
import { unlessDamaged } from '../system/records.ts';
import { Wake } from '../system/wake.ts';
import { endUnreadable, processesOf, sweepJob } from './job/end-unreadable.ts';
import { loadJob, visitor } from './job/job.ts';
import { SAVE_GRACE_S } from './job/monitor.ts';
import { RECALL_S } from './job/remote.ts';
import { runJob } from './job/run-job.ts';
import { endUnstarted } from './queue/finish.ts';

/** A supervisor that has not ended its job by now is paused or stuck, and we do it ourselves. */
const SUPERVISOR_PATIENCE_S = 6;
/** Each result is synced to disk, and others must get the lock in between. */
const ENDINGS_PER_LOCK = 100;
const PAUSE_FOR_OTHERS_MS = 5;

export interface Termination {
  jobs: string[];
  /** The processes that the jobs had when they were asked to stop. */
  snapshot: { job: string; pid: number; name: string }[];
}

/** Ends the chosen unfinished jobs, and returns when each has its result. */
export async function terminate(
  run: Run,
  isChosen: (marker: Marker) => boolean,
  ending: Ending,
  env: NodeJS.ProcessEnv,
): Promise<Termination> {
  const termination: Termination = { jobs: [], snapshot: [] };
  const chosen = (markers: Marker[]) => markers.filter(isChosen);
  try {
    // A job that ends by itself meanwhile may queue a retry or a seal, so we look again.
    while (chosen(unfinishedMarkers(run)).length > 0) {
      const { queued, running } = await withLock(run, (locked) => claim(locked, isChosen, ending));
      termination.jobs.push(...running, ...queued.map(({ job }) => job));
      termination.snapshot.push(...(await snapshotOf(run, running)));
      for (const job of running) requestStop(run, job, ending);

      await endQueued(run, queued, ending);
      const remaining = await awaitSupervisors(run, new Set(running));
      await Promise.all(remaining.map((job) => endHere(run, job, ending, env)));
    }
  } catch (error) {
    // Even if nothing can be written, nothing may go on spending.
    await Promise.all(chosen(listMarkers(run, 'running')).map(({ job }) => sweepJob(run, job)));
    throw error;
  }
  if (readKillRequests(run).length > 0) await withLock(run, pruneKillRequests);
  return { ...termination, jobs: [...new Set(termination.jobs)] };
}

function claim(run: LockedRun, isChosen: (marker: Marker) => boolean, ending: Ending) {
  const queued = listMarkers(run, 'queued').filter(isChosen);
  const running = listMarkers(run, 'running').filter(isChosen);
  const jobs = [...queued, ...running].map(({ job }) => job);
  // One write before all others, so that none of them starts if we die. A full disk must not stop us.
  orNull(() => addKillRequest(run, { owner: self(), jobs, ending }));
  return {
    // We take the queued ones, or they would start in the slots that come free.
    queued: queued.map((marker) => moveMarker(run, marker, { owner: self() })),
    running: running.map(({ job }) => job),
  };
}

async function endQueued(run: Run, queued: Marker[], ending: Ending): Promise<void> {
  for (let first = 0; first < queued.length; first += ENDINGS_PER_LOCK) {
    await withLock(run, (locked) => {
      // Another `kill`, or a spent budget, may have got to some of them.
      const batch = queued
        .slice(first, first + ENDINGS_PER_LOCK)
        .filter((marker) => isInPlace(locked, marker));
      for (const marker of batch) endUnstarted(locked, marker, ending);
    });
    await sleep(PAUSE_FOR_OTHERS_MS);
  }
}

async function snapshotOf(run: Run, jobs: string[]): Promise<Termination['snapshot']> {
  const table = await platform.list();
  const perJob = jobs.map(async (job) =>
    (await processesOf(run, job, table)).map(({ pid, name }) => ({ job, pid, name })),
  );
  return (await Promise.all(perJob)).flat();
}

/** Returns the jobs that their supervisors have not ended, and will not. */
async function awaitSupervisors(run: Run, jobs: Set<string>): Promise<string[]> {
  const wake = new Wake([run.indexPath('running')]);
  const askedAtS = monotonicSeconds();
  try {
    for (;;) {
      const isAlive = ownerCheck(run);
      const running = listMarkers(run, 'running').filter(({ job }) => jobs.has(job));
      const overdueS = monotonicSeconds() - askedAtS - SUPERVISOR_PATIENCE_S;
      const mayYetEnd = (marker: Marker) =>
        isAlive(marker.owner) && (overdueS < 0 || overdueS < secondsToKeepWork(run, marker));
      if (!running.some(mayYetEnd)) return running.map(({ job }) => job);
      await wake.next(200);
    }
  } finally {
    wake.close();
  }
}

/** How long its supervisor may need to recall or save a job's work. Taking over would cut that off. */
function secondsToKeepWork(run: Run, { job, owner }: Marker): number {
  const spec = unlessDamaged(() => readSpec(run, job));
  if (!spec || isStopped(owner)) return 0;
  if (isRemote(spec)) return RECALL_S + SAVE_GRACE_S;
  return readHeartbeat(run, job)?.step === 'save' ? SAVE_GRACE_S : 0;
}

async function endHere(
  run: Run,
  job: string,
  ending: Ending,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  try {
    if ((await runJob(loadJob(run, job), visitor(env))) === null) return;
  } catch (error) {
    if (!(error instanceof ForksError) || error.code === 'record_too_new') throw error;
  }
  await endUnreadable(run, job, ending);
}
