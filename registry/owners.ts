// An owner is a process's identity as one word, fit for a file name: `PID_STARTED_SCOPE`.
import { statIfPresent } from '../system/files.ts';
import { compareScope, isAlive, platform } from '../system/processes/current.ts';
import type { Run } from './run.ts';
import { findSign, signPath } from './signs.ts';

/** How long an owner in another pid namespace, whom we cannot see, is trusted after its last sign. */
const UNSEEN_OWNER_GRACE_MS = 15_000;

export const NOBODY = 'nobody';

let ownName: string | undefined;

export function self(): string {
  ownName ??= ownerName(process.pid);
  return ownName;
}

export function ownerName(pid: number): string {
  const info = platform.inspect(pid);
  return info ? `${pid}_${info.started}_${platform.scope()}` : NOBODY;
}

export function pidOf(owner: string): number | null {
  return Number.parseInt(owner, 10) || null;
}

/** @param touchedPath A file that the owner keeps touching while it lives. */
export function isOwnerAlive(owner: string, touchedPath: string): boolean {
  if (owner === self()) return true;
  const [pid, started, scope] = owner.split('_');
  if (scope === undefined) return false;
  switch (compareScope(scope)) {
    case 'same':
      return isAlive({ pid: Number(pid), started: Number(started) });
    case 'other_boot':
      return false;
    case 'other_namespace':
      return Date.now() - (statIfPresent(touchedPath)?.mtimeMs ?? 0) < UNSEEN_OWNER_GRACE_MS;
  }
}

/** Whether it has been stopped by a signal, and so does nothing until it is continued. */
export function isStopped(owner: string): boolean {
  const [pid, started, scope] = owner.split('_');
  if (!platform.hasSignals || scope !== platform.scope()) return false;
  const info = platform.inspect(Number(pid));
  return info?.started === Number(started) && info.isStopped;
}

/**
 * Answers for many jobs with one look at each owner. Make a new one for every round.
 * A dead supervisor counts as alive while its keeper is about to take its place, which a stopped
 * keeper is not.
 */
export function ownerCheck(run: Run): (owner: string) => boolean {
  const answers = new Map<string, boolean>();
  const look = (owner: string) => {
    const sign = owner === self() ? null : findSign(run, owner);
    if (!sign) return isOwnerAlive(owner, run.indexPath('supervisors', owner));
    const lives = (name: string) => isOwnerAlive(name, signPath(run, sign));
    const { keeper } = sign;
    return lives(owner) || (keeper !== null && lives(keeper) && !isStopped(keeper));
  };
  return (owner) => {
    const alive = answers.get(owner) ?? look(owner);
    answers.set(owner, alive);
    return alive;
  };
}
