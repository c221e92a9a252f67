// Keeps and reads the record of what merges have landed.

import { forgetLandings, type LandedTip, noteLanding, noteMerge } from '../../registry/landing.ts';
import { keepCommits, trailerOf } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { ForkPart } from './branch-history.ts';
import type { Draft } from './draft.ts';
import type { Target } from './target.ts';

/** Call it before the target moves. */
export async function recordLandings(target: Target, drafts: Draft[]): Promise<void> {
  const landed = drafts.flatMap(({ tip, ...rest }) =>
    tip && rest.isNewLanding ? [{ ...rest, tip }] : [],
  );
  const kept = landed.map(({ branch, tip }) => ({
    branch: branch.worktree.branch,
    label: `landed-${tip.slice(0, 12)}`,
    commit: tip,
  }));
  await keepCommits(target.repo, kept);
  for (const { branch, tip, head, edited } of landed)
    noteMerge(branch.run, branch.name, { tip, commit: head, branch: target.branch, edited });
}

/** What a rebuild has folded or left out must not later seem to have been removed by a person. */
export async function reviseLandings(
  branches: ForkBranch[],
  target: string,
  head: string,
): Promise<void> {
  for (const branch of branches) {
    const { run, name } = branch;
    const change = branch.landings().length > 0 ? await branch.change() : null;
    if (!change) continue;
    const present = await branch.landedOn(head, change);
    const hasLost = forgetLandings(
      run,
      name,
      (landing) => landing.branch === target && !present.includes(landing.tip),
    );
    if (present.includes(change.tip)) noteLanding(run, name, change.tip, 'merged');
    else if (hasLost) noteLanding(run, name, change.tip, 'unmerged');
  }
}

/** So it is after the fork has caught up with a branch on which part of its work had landed. */
export async function baseHoldsOwnWork(branch: ForkBranch): Promise<boolean> {
  const change = await branch.change();
  if (!change) return true;
  for (const { tip } of branch.landings()) {
    if (await branch.repo.isAncestor(tip, change.base)) return true;
  }
  return false;
}

export function lastTipIn({ branch, commits }: ForkPart): string | undefined {
  const isIn = ({ tip, commit }: LandedTip) =>
    commits.some(
      ({ id, message }) =>
        id === commit || message.includes(trailerOf(branch.worktree.branch, tip)),
    );
  return branch.landings().findLast(isIn)?.tip;
}
