// Forks that a person has taken over in the agent's own interface.

import { ForksError } from '../system/errors.ts';
import { listFolder, removeIfPresent, touch } from '../system/files.ts';
import type { LockedRun } from './lock.ts';
import { nameKey } from './names.ts';
import { isOwnerAlive, self } from './owners.ts';
import type { Run } from './run.ts';

/** Returns the way to undo it; our death undoes it too. */
export function markOpen(run: LockedRun, name: string): () => void {
  const mark = run.indexPath('open', `${nameKey(name)}~${self()}`);
  touch(mark);
  return () => removeIfPresent(mark);
}

export function isOpen(run: Run, name: string): boolean {
  return listFolder(run.indexPath('open')).some((mark) => {
    const [key, owner = ''] = mark.split('~');
    return key === nameKey(name) && isOwnerAlive(owner, run.indexPath('open', mark));
  });
}

export function assertNotOpen(run: Run, name: string): void {
  if (!isOpen(run, name)) return;
  throw new ForksError(
    'busy',
    `${name} is open in the agent's own interface.`,
    'Close it there first.',
  );
}
