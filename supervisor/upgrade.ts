// Brings a run to the present format, after which earlier releases refuse it.

import { setTimeout as sleep } from 'node:timers/promises';
import { readBases, writeBase } from '../registry/bases.ts';
import type { LockedRun } from '../registry/lock.ts';
import { withLock } from '../registry/lock.ts';
import { listMarkers, unfinishedMarkers } from '../registry/markers.ts';
import { NOBODY, ownerCheck, pidOf, self } from '../registry/owners.ts';
import type { Run } from '../registry/run.ts';
import { forkNames } from '../registry/select.ts';
import { changeSign, listSigns } from '../registry/signs.ts';
import { completeRecords, liftDependentSpecs, SIGN_PREFIX } from '../registry/version-1.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { ForksError } from '../system/errors.ts';
import { unlessDamaged } from '../system/records.ts';
import { changeRefs } from '../workspace/change.ts';
import { ForkBranch } from '../workspace/fork-branch.ts';
import { Git } from '../workspace/git.ts';

const LEAVING_PATIENCE_S = 20;
const PAUSE_MS = 50;

export async function upgradeRun(run: Run, env: NodeJS.ProcessEnv): Promise<void> {
  const deadlineS = monotonicSeconds() + LEAVING_PATIENCE_S;
  while (!run.isCurrent()) {
    const leaving = await withLock(run, (locked) => {
      if (locked.isCurrent()) return null;
      const [earlier] = dismissEarlierSupervisors(locked);
      if (earlier === undefined) upgrade(locked, env);
      return earlier ?? null;
    });
    if (leaving === null) break;
    if (monotonicSeconds() > deadlineS) throw inUse(run, leaving, 'does not leave');
    await sleep(PAUSE_MS);
  }
}

/** Returns those that are still there. It refuses if one has jobs. */
function dismissEarlierSupervisors(run: LockedRun): string[] {
  const isAlive = ownerCheck(run);
  const owners = listSigns(run)
    .filter(({ owner, environment }) => !environment?.startsWith(SIGN_PREFIX) && isAlive(owner))
    .map(({ owner }) => owner);
  const markers = [...unfinishedMarkers(run), ...listMarkers(run, 'notifying')];
  const busy = markers.find(({ owner }) => owners.includes(owner));
  if (busy) throw inUse(run, busy.owner, `still has jobs, such as ${busy.job}`);

  for (const owner of owners) changeSign(run, owner, { isOpen: false });
  // Pings that had no live owner would keep an earlier supervisor here.
  movePings(run, owners, self());
  return owners;
}

function upgrade(run: LockedRun, env: NodeJS.ProcessEnv): void {
  completeRecords(run);
  for (const name of forkNames(run)) {
    liftDependentSpecs(run, name);
    const fork = unlessDamaged(() => ForkBranch.named(run, name, new Git(run.dir, env)));
    const work = fork && unlessDamaged(() => fork.work());
    // Earlier releases left a cleaned fork's commits to git's garbage collection.
    const tip = work?.state === 'removed' && work.tips.at(-1);
    if (tip) fork?.repo.ask('update-ref', `${changeRefs(fork.worktree.branch)}/tip`, tip);
  }
  // The next command gives them to a supervisor of this release.
  movePings(run, [self()], NOBODY);
  // Last, since it moves the lock too.
  run.markCurrent();
}

function movePings(run: LockedRun, from: string[], owner: string): void {
  for (const base of readBases(run)) {
    const { keep_warm: pings } = base;
    if (pings && from.includes(pings.owner))
      writeBase(run, { ...base, keep_warm: { ...pings, owner } });
  }
}

function inUse(run: Run, owner: string, problem: string): ForksError {
  return new ForksError(
    'busy',
    `An earlier release's supervisor (process ${pidOf(owner)}) ${problem}, so the run ${run.dir} cannot be upgraded yet.`,
    'Use `forks wait --all` on this run, and then run the command again.',
  );
}
