import { existingFork } from '../../registry/fork.ts';
import { someOf } from '../../system/text.ts';
import { openConflicts } from '../conflicts.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Refusal } from './outcome.ts';
import { leftOut } from './outcome.ts';

/** Why a fork cannot land whatever the target holds, or null. */
export async function unreadiness(branch: ForkBranch): Promise<Refusal | null> {
  const fork = existingFork(branch.run, branch.name);
  const result = fork.result();
  // It was ok until a merge called it, so no later merge may just skip it.
  const unresolved = fork.isResolving ? 'unresolved' : null;
  if (!result) return leftOut(branch, unresolved ?? 'unfinished', 'It has not finished.');
  // The user may have committed the work since a save failed.
  if (result.status !== 'ok' && result.reason !== 'save_failed') {
    const why = result.reason === null ? '' : ` (${result.reason})`;
    const open = unresolved && branch.isCheckedOut() ? await conflictsOf(branch) : [];
    const detail = `${result.job} ended as ${result.status}${why}.`;
    return leftOut(branch, unresolved ?? 'not_ok', detail, open);
  }

  if (branch.work()?.state !== 'unsaved' || !branch.hasFolder()) return null;
  if (!branch.isCheckedOut()) {
    return leftOut(branch, 'uncommitted', 'Its worktree has lost its .git file.');
  }
  const open = await conflictsOf(branch);
  if (open.length > 0) {
    return leftOut(branch, 'conflict', `It left conflicts in ${someOf(open)}.`, open);
  }
  const files = await branch.uncommittedFiles();
  const detail = `Its work could not be committed. Commit it in ${branch.worktree.path}.`;
  return files.length > 0 ? leftOut(branch, 'uncommitted', detail, files) : null;
}

async function conflictsOf(branch: ForkBranch): Promise<string[]> {
  if ((await branch.unsafeRepositories()).length > 0) return [];
  return branch.generated.without(await openConflicts(branch.git));
}
