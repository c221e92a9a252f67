import { type Checkout, FORK_BRANCHES, listCheckouts } from './folders.ts';
import type { Git } from './git.ts';

export interface Branch {
  name: string;
  tip: string;
}

/** A repository's worktrees and branches at one moment. Listing them takes longer with each fork. */
export interface Survey {
  checkouts: Checkout[];
  /** The user's own, the latest first. */
  branches: Branch[];
}

export async function surveyOf(repo: Git): Promise<Survey> {
  const format = '--format=%(objectname) %(refname:lstrip=2)';
  const [checkouts, listing] = await Promise.all([
    listCheckouts(repo),
    repo.run('for-each-ref', format, '--sort=-committerdate', 'refs/heads'),
  ]);
  const branches = [...listing.matchAll(/^(\w+) (.+)$/gm)]
    .map(([, tip = '', name = '']) => ({ name, tip }))
    .filter(({ name }) => !name.startsWith(FORK_BRANCHES));
  return { checkouts, branches };
}
