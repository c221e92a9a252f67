import type { Base } from '../../registry/bases.ts';
import { updateBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { selectBase } from '../../registry/select.ts';
import { ForksError } from '../../system/errors.ts';
import type { OpenRun } from '../core/open-run.ts';
import { baseStatus } from '../views/base.ts';

export function forkableBase({ run, entries }: OpenRun, name: string): Base {
  const base = selectBase(run, name);
  const status = base.head && !base.expired ? 'ready' : baseStatus(base, entries.read().entries);
  const hint = `Use \`forks train ${base.name} --retrain\`.`;
  if (status === 'expired')
    throw new ForksError('base_expired', `${base.name} has been expired.`, hint);
  if (status === 'failed') {
    throw new ForksError('base_failed', `The training of ${base.name} did not succeed.`, hint);
  }
  return base;
}

/** A hit under other circumstances says nothing about these forks, so one must go first. */
export function forgetProof(run: LockedRun, name: string): void {
  updateBase(run, name, (base) => ({ ...base, warmth: { ...base.warmth, hit_at: null } }));
}
