// What a pull request's branch is made of: the commits of forks, and all others.

import type { Edit } from '../../registry/landing.ts';
import { changeId, patchIdOf, TRAILER, trailerOf } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { formerTipsOf, isOnBranch } from '../landed.ts';
import type { Target } from './target.ts';

export interface Commit {
  id: string;
  parents: string[];
  message: string;
}

/** A fork's commits on the branch, oldest first. */
export interface ForkPart {
  branch: ForkBranch;
  commits: Commit[];
  /** What a person has changed in them. */
  edited: Edit[];
  /** A person has removed or reverted one of its commits. */
  isIncomplete: boolean;
}

export interface BranchHistory {
  /** In the branch's order. A fork stands where its first commit does. */
  parts: (ForkPart | Commit)[];
  /** The forks of which a person has removed or reverted every commit. */
  removed: ForkBranch[];
}

/** @param onto What it has is not part of the branch. */
export async function readBranchHistory(
  target: Target,
  onto: string,
  forks: ForkBranch[],
): Promise<BranchHistory> {
  const { repo } = target;
  const tip = await target.tip();
  const commits = await commitsIn(repo, [tip, `^${onto}`]);
  const owners = ownerFinder(forks);
  const reverted = await revertedPairs(repo, commits, (commit) => owners(commit).length > 0);

  const parts: BranchHistory['parts'] = [];
  const byName = new Map<string, ForkPart>();
  for (const commit of commits.filter((one) => !reverted.has(one))) {
    const [branch, another] = owners(commit);
    // A commit into which a person has squashed several forks is that person's.
    if (!branch || another) {
      parts.push(commit);
      continue;
    }
    const part = byName.get(branch.name) ?? {
      branch,
      commits: [],
      edited: [],
      isIncomplete: false,
    };
    if (!byName.has(branch.name)) parts.push(part);
    byName.set(branch.name, part);
    part.commits.push(commit);
    part.edited.push(...(await editsTo(commit, branch)));
  }

  const removed: ForkBranch[] = [];
  const formerTips = await formerTipsOf(repo, target.branch);
  const revertedText = [...reverted].map(({ message }) => message).join();
  for (const branch of forks) {
    const landings = branch.landings().filter((landing) => landing.branch === target.branch);
    const change = landings.length > 0 ? await branch.change() : null;
    if (!change) continue;
    const present = await branch.landedOn(tip, change);
    let hasLost = false;
    for (const landing of landings) {
      const wasReverted = revertedText.includes(trailerOf(branch.worktree.branch, landing.tip));
      // A merge that was killed may have recorded a landing that never reached the branch.
      hasLost ||=
        wasReverted ||
        (!present.includes(landing.tip) && (await isOnBranch(repo, landing.commit, formerTips)));
    }
    const part = byName.get(branch.name);
    // An edited commit may be one into which the missing one was folded.
    if (part) part.isIncomplete = hasLost && !part.edited.includes('files');
    else if (hasLost) removed.push(branch);
  }
  return { parts, removed };
}

/** The forks whose work a commit holds. */
export function ownerFinder(forks: ForkBranch[]): (commit: Commit) => ForkBranch[] {
  const byId = new Map(forks.map((fork) => [changeId(fork.worktree.branch), fork]));
  // Earlier releases wrote no trailer.
  const squashes = forks.flatMap((fork) =>
    fork
      .landings()
      .flatMap(({ commit, branch }) => (branch === null ? [[commit, fork] as const] : [])),
  );
  const byCommit = new Map(squashes);
  return ({ id, message }) => {
    const named = [...message.matchAll(new RegExp(`${TRAILER}: (\\w+)-`, 'g'))];
    const found = [...named.map(([, change = '']) => byId.get(change)), byCommit.get(id)];
    return [...new Set(found.filter((fork) => fork !== undefined))];
  };
}

/** Along the first parents, oldest first. */
export async function commitsIn(repo: Git, range: string[]): Promise<Commit[]> {
  const flags = ['--reverse', '--first-parent', '--format=%P%n%B%x00'];
  const listing = await repo.run('rev-list', ...flags, ...range, '--');
  return [...listing.matchAll(/commit (\w+)\n(.*)\n([^\0]*)\0/g)].map(
    ([, id = '', parents = '', message = '']) => ({
      id,
      parents: parents.split(' ').filter(Boolean),
      message: message.trim(),
    }),
  );
}

/** Forks' commits that a later one undoes exactly, or names as reverted, together with those later ones. */
async function revertedPairs(repo: Git, commits: Commit[], isForks: (commit: Commit) => boolean) {
  const pairs = new Set<Commit>();
  const patches = new Map<Commit, string>();
  for (const [index, revert] of commits.entries()) {
    if (isForks(revert)) continue;
    const undone = await patchIdOf(repo, revert.id, `${revert.id}^`);
    for (const commit of commits.slice(0, index).filter(isForks).toReversed()) {
      patches.set(
        commit,
        patches.get(commit) ?? (await patchIdOf(repo, `${commit.id}^`, commit.id)),
      );
      const isNamed = revert.message.includes(`This reverts commit ${commit.id}`);
      if (pairs.has(commit) || !(isNamed || patches.get(commit) === undone)) continue;
      pairs.add(commit).add(revert);
      break;
    }
  }
  return pairs;
}

/** Compares a commit with the one that `merge` made. If git has collected that, nothing is assumed. */
async function editsTo(commit: Commit, branch: ForkBranch): Promise<Edit[]> {
  const { repo, worktree } = branch;
  const candidates = branch
    .landings()
    .filter(({ tip }) => commit.message.includes(trailerOf(worktree.branch, tip)));
  const same = branch.landings().find((landing) => landing.commit === commit.id);
  if (same) return same.edited;

  const patch = await patchIdOf(repo, `${commit.id}^`, commit.id);
  let edited: Edit[] = ['files', 'message'];
  for (const landing of candidates) {
    const [made] = (await repo.commitOf(landing.commit))
      ? await commitsIn(repo, ['--max-count=1', landing.commit])
      : [];
    if (!made) continue;
    const hasSameFiles = (await patchIdOf(repo, `${made.id}^`, made.id)) === patch;
    const isReworded =
      made.message.replace(/^Merge: /, '') !== commit.message.replace(/^Merge: /, '');
    edited = [...landing.edited, ...(isReworded ? (['message'] as const) : [])];
    if (hasSameFiles) return edited;
    edited.push('files');
  }
  return edited;
}
