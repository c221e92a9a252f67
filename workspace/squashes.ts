import { readLanding, type Squash } from '../registry/landing.ts';
import type { ForkBranch } from './fork-branch.ts';

/**
 * A commit with the files of `head`, whose history also has what was squashed into it from this
 * fork and from those that it comes after. Without that, git would merge their work once more,
 * and find conflicts wherever it has been changed since.
 * @param drafted Squashes that are not on record yet, by fork.
 */
export async function withSquashes(
  fork: ForkBranch,
  head: string,
  drafted: ReadonlyMap<string, Squash> = new Map(),
): Promise<string> {
  const { repo } = fork;
  const tips = new Set<string>();
  for (const { run, name } of lineOf(fork)) {
    const squashes = [readLanding(run, name)?.squashes ?? [], drafted.get(name) ?? []];
    for (const { tip, commit } of squashes.flat()) {
      if ((await repo.isAncestor(commit, head)) && (await repo.commitOf(tip))) tips.add(tip);
    }
  }
  if (tips.size === 0) return head;
  return repo.commitTree(head, [head, ...tips], 'Join the history of squashed forks');
}

/** The fork, and all that its branch starts from. */
function lineOf(fork: ForkBranch): ForkBranch[] {
  const line = new Map([[fork.name, fork]]);
  for (const member of line.values()) {
    for (const parent of member.parents()) line.set(parent.name, parent);
  }
  return [...line.values()];
}
