import { latestResult } from '../../registry/result.ts';
import { someOf } from '../../system/text.ts';
import { openConflicts } from '../conflicts.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { leftOut, type Refusal } from './outcome.ts';

/** Why a fork cannot land whatever the target holds, or null. */
export async function unreadiness(fork: ForkBranch): Promise<Refusal | null> {
  const result = latestResult(fork.run, fork.name);
  // It was ok until a merge called it, so no later merge may just skip it.
  const unresolved = fork.wasAskedToMend() ? 'unresolved' : null;
  if (!result) return leftOut(fork, unresolved ?? 'unfinished', 'It has not finished.');
  // The user may have committed the work since a save failed.
  if (result.status !== 'ok' && result.reason !== 'save_failed') {
    const why = result.reason === null ? '' : ` (${result.reason})`;
    const open = unresolved && fork.isCheckedOut() ? await conflictsOf(fork) : [];
    const detail = `${result.job} ended as ${result.status}${why}.`;
    return leftOut(fork, unresolved ?? 'not_ok', detail, open);
  }
  if (fork.work()?.state !== 'unsaved' || !fork.hasFolder()) return null;
  if (!fork.isCheckedOut()) {
    return leftOut(fork, 'uncommitted', 'Its worktree has lost its .git file.');
  }

  const open = await conflictsOf(fork);
  if (open.length > 0) {
    return leftOut(fork, 'conflict', `It left conflicts in ${someOf(open)}.`, open);
  }
  const files = await fork.uncommittedFiles();
  const detail = `Its work could not be committed. Commit it in ${fork.worktree.path}.`;
  return files.length > 0 ? leftOut(fork, 'uncommitted', detail, files) : null;
}

async function conflictsOf(fork: ForkBranch): Promise<string[]> {
  if ((await fork.unsafeRepositories()).length > 0) return [];
  return fork.generated.without(await openConflicts(fork.git));
}

/** Also true of a call that another merge began. */
export function isMending(fork: ForkBranch): boolean {
  return fork.wasAskedToMend() && !latestResult(fork.run, fork.name);
}
