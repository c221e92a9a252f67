// Every command comes through here and seldom finds work, so what ends a job loads on first use.

import { existsSync } from 'node:fs';
import { readKillRequests } from '../registry/kill-requests.ts';
import type { LockedRun } from '../registry/lock.ts';
import { withLock } from '../registry/lock.ts';
import { findUnfinished, type Marker, moveMarker, removeMarker } from '../registry/markers.ts';
import { ownerCheck, self } from '../registry/owners.ts';
import { lost, readResult } from '../registry/result.ts';
import type { Run } from '../registry/run.ts';
import { listSigns, removeSign } from '../registry/signs.ts';
import { readSpec } from '../registry/spec.ts';
import { ForksError, toForksError } from '../system/errors.ts';
import { removeIfPresent, replaceDurably } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { findAbandonedWork, isEmpty, release, takeOver } from './adopt.ts';
import { supervisorFor } from './detach.ts';
import { endUnreadable, isOutOfSight, stepsOf } from './job/end-unreadable.ts';
import { loadJob, visitor } from './job/job.ts';
import { EntryReader } from './queue/entries.ts';

export interface Recovery {
  /** Jobs that were found lost just now. */
  lost: string[];
  /** What kept a job from being recovered. The other jobs were still seen to. */
  problems: ForksError[];
}

/** Books what dead supervisors left finished, and starts a new one for what they left going. */
export async function recover(
  run: Run,
  env: NodeJS.ProcessEnv,
  reader = new EntryReader(run),
): Promise<Recovery> {
  const recovery: Recovery = { lost: [], problems: [] };
  const noteProblem = (error: unknown) => recovery.problems.push(toForksError(error));
  await finishKills(run, env).catch(noteProblem);

  const { entries, unreadable } = reader.read();
  const isAlive = ownerCheck(run);
  const abandoned = [
    ...entries.filter(({ stage, isOwned }) => stage === 'running' && !isOwned),
    ...unreadable.filter(({ stage, owner }) => stage === 'queued' || !isAlive(owner)),
  ];

  await Promise.all(
    abandoned.map(async (marker) => {
      const wasSettled = await settle(run, marker, env).catch(noteProblem);
      const result = wasSettled === true ? unlessDamaged(() => readResult(run, marker.job)) : null;
      if (result?.status === 'lost') recovery.lost.push(marker.job);
    }),
  );
  try {
    const current = abandoned.length > 0 ? reader.read().entries : entries;
    if (!isEmpty(findAbandonedWork(run, current, env))) await handOver(run, env, reader);
  } catch (error) {
    noteProblem(error);
  }
  return recovery;
}

/** Goes on with what a `kill` had set out to do when it was itself killed. */
async function finishKills(run: Run, env: NodeJS.ProcessEnv): Promise<void> {
  for (const { owner, jobs, ending } of readKillRequests(run)) {
    if (ownerCheck(run)(owner)) continue;
    const chosen = new Set(jobs);
    const { terminate } = await import('./terminate.ts');
    await terminate(run, ({ job }) => chosen.has(job), ending, env);
  }
}

/** Finishes a job whose programs have all ended. Returns whether this call did so. */
async function settle(run: Run, marker: Marker, env: NodeJS.ProcessEnv): Promise<boolean> {
  const { runJob } = await import('./job/run-job.ts');
  const { job } = marker;
  if (isOutOfSight(run, job)) return false;
  for (const { step } of stepsOf(run, job)) {
    if (await step.isRunning()) return false;
  }
  if (!(await withLock(run, (locked) => claim(locked, marker)))) return false;

  try {
    const unfinished = await runJob(loadJob(run, job), visitor(env));
    if (unfinished) await withLock(run, (locked) => release(locked, job, unfinished));
    return unfinished === null;
  } catch (error) {
    if (error instanceof ForksError && error.code === 'record_damaged') {
      await endUnreadable(run, job, lost('record_damaged', error.message));
      return true;
    }
    await withLock(run, (locked) => release(locked, job, 'needs_supervisor'));
    throw error;
  }
}

function claim(run: LockedRun, seen: Marker): boolean {
  const marker = findUnfinished(run, seen.job);
  if (marker?.owner !== seen.owner || marker.stage !== seen.stage) return false;
  if (!existsSync(run.jobPath(marker.job))) {
    removeMarker(run, marker);
    return false;
  }
  // Its launcher was still writing it when we looked.
  if (marker.stage === 'queued' && unlessDamaged(() => readSpec(run, marker.job))) return false;
  moveMarker(run, marker, { owner: self() });
  return true;
}

function handOver(run: Run, env: NodeJS.ProcessEnv, reader: EntryReader): Promise<void> {
  return withLock(run, (locked) => {
    const abandonedWork = findAbandonedWork(locked, reader.read().entries, env);
    if (isEmpty(abandonedWork)) return;
    assertWritable(locked);
    forgetDeadSupervisors(locked);
    takeOver(locked, abandonedWork, supervisorFor(locked, env));
  });
}

/** On a full disk a new supervisor could only fail, and nobody would hear of it. */
function assertWritable(run: Run): void {
  const probe = run.path('staging', '.probe');
  replaceDurably(probe, 'probe');
  removeIfPresent(probe);
}

function forgetDeadSupervisors(run: Run): void {
  const isAlive = ownerCheck(run);
  for (const sign of listSigns(run)) {
    if (!isAlive(sign.owner)) removeSign(run, sign);
  }
}
