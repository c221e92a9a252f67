// Makes a run belong where it now lies: by itself after a move, and otherwise on the user's word.
import { setTimeout as sleep } from 'node:timers/promises';
import { keepOnlyBases } from '../../registry/copied-run.ts';
import { forgetRun, rememberRun } from '../../registry/known-runs.ts';
import { type LockedRun, withLock } from '../../registry/lock.ts';
import { unfinishedMarkers } from '../../registry/markers.ts';
import { type Place, readOrigin, replaceOrigin } from '../../registry/origin.ts';
import { overrideFingerprints } from '../../registry/overrides.ts';
import { ownerCheck, pidOf } from '../../registry/owners.ts';
import { movesBetween } from '../../registry/relocate.ts';
import { killed } from '../../registry/result.ts';
import { Run } from '../../registry/run.ts';
import { requestStop } from '../../registry/running.ts';
import { listSigns } from '../../registry/signs.ts';
import { whereaboutsOf } from '../../registry/whereabouts.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { followMoves, movesOfRepository } from '../../workspace/moved-run.ts';
import type { Context } from './command.ts';

const LEAVING_PATIENCE_S = 20;
const PAUSE_MS = 50;

export async function settleMovedRun(run: Run, env: NodeJS.ProcessEnv): Promise<void> {
  const isStillMoved = () => whereaboutsOf(run, env).kind === 'moved';
  // A run without an origin may have moved long ago, and have supervisors at its new place.
  if (readOrigin(run.dir)) await untilSupervisorsLeave(run, isStillMoved);
  await withLock(run, (locked) => {
    const found = whereaboutsOf(locked, env);
    if (found.kind !== 'moved') return;
    leave(locked, found.from, env);
    // Last, so that a crash has all of it repeated.
    replaceOrigin(run.dir, readOrigin(run.dir) ?? {});
    rememberRun(run, env);
  });
}

/** Takes the run as it is now for the user's own, with the overrides that it has. */
export async function adoptRun(run: Run, { cwd, env }: Context): Promise<void> {
  const found = whereaboutsOf(run, env);
  if (found.kind === 'alias') return adoptRun(new Run(found.dir), { cwd, env, stdin: null });
  if (found.kind === 'moved') await settleMovedRun(run, env);
  if (found.kind === 'foreign') await untilSupervisorsLeave(run, () => true);
  run.createFolders();

  await withLock(run, (locked) => {
    if (found.kind === 'copy') keepOnlyBases(locked);
    if (found.kind === 'foreign') stopUnfinishedJobs(locked);
    const isNew = found.kind === 'copy' || found.kind === 'foreign';
    if (isNew) leave(locked, found.from, env);
    const moves = movesOfRepository(locked, cwd, env);
    if (moves.length > 0) followMoves(locked, moves, env);

    const id = isNew ? undefined : readOrigin(run.dir)?.id;
    replaceOrigin(run.dir, { id, accepted: overrideFingerprints(run) });
    rememberRun(run, env);
  });
}

function leave(run: LockedRun, places: Place[], env: NodeJS.ProcessEnv): void {
  const moves = places.flatMap((place) => movesBetween(place, run.dir));
  followMoves(run, moves, env);
  for (const former of places.map(({ dir }) => new Run(dir))) {
    if (!former.exists()) orNull(() => forgetRun(former, env));
  }
}

/** Wherever the run came from, they may have been paid for there. */
function stopUnfinishedJobs(run: LockedRun): void {
  const ending = killed('requested', 'It had not finished when its run was adopted.');
  for (const { job } of unfinishedMarkers(run)) orNull(() => requestStop(run, job, ending));
}

/** A supervisor that finds its run's folder gone ends its jobs and exits. */
async function untilSupervisorsLeave(run: Run, isNeeded: () => boolean): Promise<void> {
  const deadlineS = monotonicSeconds() + LEAVING_PATIENCE_S;
  for (;;) {
    const isAlive = ownerCheck(run);
    const sign = listSigns(run).find(({ owner }) => isAlive(owner));
    if (!sign || !isNeeded()) return;
    if (monotonicSeconds() > deadlineS) {
      throw new ForksError(
        'busy',
        `Process ${pidOf(sign.owner)} supervises the run ${run.dir} under another path.`,
        'Use the run there, or run the command again when its jobs have ended.',
      );
    }
    await sleep(PAUSE_MS);
  }
}
