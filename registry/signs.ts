// Each supervisor has a sign in the run's index, which it keeps touching while it lives. Like a
// marker it is an empty file, `OWNER~ENVIRONMENT~KEEPER~open`, so that a full disk cannot spoil it.

import { orNull } from '../system/errors.ts';
import {
  listFolder,
  refresh,
  removeIfPresent,
  rename,
  statIfPresent,
  touch,
} from '../system/files.ts';
import type { LockedRun } from './lock.ts';
import type { Run } from './run.ts';

export interface Sign {
  owner: string;
  /** A hash of all that its jobs inherit from it. Null if that is not known. */
  environment: string | null;
  /** The process that takes its place if it dies. */
  keeper: string | null;
  /** Whether launchers may hand it jobs. It closes its sign before it leaves. */
  isOpen: boolean;
}

/** Some of their owners may have died. */
export function listSigns(run: Run): Sign[] {
  return listFolder(run.indexPath('supervisors')).map((file) => {
    const [owner = '', environment, keeper, state] = file.split('~');
    return {
      owner,
      environment: environment || null,
      keeper: keeper || null,
      isOpen: state === 'open',
    };
  });
}

export function findSign(run: Run, owner: string): Sign | null {
  return listSigns(run).find((sign) => sign.owner === owner) ?? null;
}

export function createSign(run: LockedRun, sign: Sign): void {
  orNull(() => touch(signPath(run, sign)));
}

/** Does nothing if the owner has no sign. */
export function changeSign(run: LockedRun, owner: string, change: Partial<Sign>): void {
  const sign = findSign(run, owner);
  if (sign) orNull(() => rename(signPath(run, sign), signPath(run, { ...sign, ...change })));
}

export function refreshSign(run: Run, sign: Sign): void {
  orNull(() => refresh(signPath(run, sign)));
}

export function signAgeMs(run: Run, sign: Sign): number | null {
  const stats = statIfPresent(signPath(run, sign));
  return stats && Date.now() - stats.mtimeMs;
}

export function removeSign(run: Run, sign: Sign): void {
  orNull(() => removeIfPresent(signPath(run, sign)));
}

export function signPath(run: Run, { owner, environment, keeper, isOpen }: Sign): string {
  const parts = [owner, environment, keeper, isOpen ? 'open' : null];
  return run.indexPath('supervisors', parts.join('~').replace(/~+$/, ''));
}
