// An owner is a process's identity as one word, fit for a file name: `PID_STARTED_SCOPE`.
import { statIfPresent } from '../system/files.ts';
import { compareScope, isAlive, platform } from '../system/processes/current.ts';
import type { Run } from './run.ts';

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

/** @param signPath A file that the owner keeps touching while it lives. */
export function isOwnerAlive(owner: string, signPath: string): boolean {
  if (owner === self()) return true;
  const [pid, started, scope] = owner.split('_');
  if (scope === undefined) return false;
  switch (compareScope(scope)) {
    case 'same':
      return isAlive({ pid: Number(pid), started: Number(started) });
    case 'other_boot':
      return false;
    case 'other_namespace':
      return Date.now() - (statIfPresent(signPath)?.mtimeMs ?? 0) < UNSEEN_OWNER_GRACE_MS;
  }
}

/** Answers for many jobs with one look at each owner. Make a new one for every round. */
export function ownerCheck(run: Run): (owner: string) => boolean {
  const answers = new Map<string, boolean>();
  return (owner) => {
    const alive = answers.get(owner) ?? isOwnerAlive(owner, run.indexPath('supervisors', owner));
    answers.set(owner, alive);
    return alive;
  };
}
