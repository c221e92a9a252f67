// Whether work has landed. Git is asked each time: the branch that it landed on may have been
// deleted or reset since.

import { WORKING_TREE } from '../registry/landing.ts';
import { tipsByPatch, wasCommitted } from './change.ts';
import type { ForkBranch } from './fork-branch.ts';
import type { Git } from './git.ts';
import type { Branch } from './survey.ts';

/** Comparing files takes several git commands for each branch. */
const COMPARED_BRANCHES = 20;
/** Windows allows 32,767 characters in a command line. */
const BRANCHES_PER_COMMAND = 400;
const REFLOG_ENTRIES = 300;

/** Whether one of these branches holds all of a fork's work up to this commit. */
export async function isMerged(
  fork: ForkBranch,
  commit: string,
  branches: Branch[],
): Promise<boolean> {
  const { repo } = fork;
  const { borrowed = [], tips = [] } = fork.work() ?? {};
  const change = { base: await fork.baseOf(commit), tip: commit };
  const landings = fork.landings().filter(({ tip }) => tip === commit);
  if (change.base === commit) return true;
  const isOwn = ({ name, tip }: Branch) =>
    !borrowed.some((left) => left.branch === name && left.commit === tip);
  const own = branches.filter(isOwn);
  for (const holder of [commit, ...landings.map((landing) => landing.commit)]) {
    if (await isOnBranch(repo, holder, own)) return true;
  }

  // A rebase gives a commit another id, and may also change what it does. So its trailer is no proof.
  const heads = own.slice(0, COMPARED_BRANCHES).map(({ tip }) => tip);
  if ((await tipsByPatch(repo, change, heads, { earlierTips: tips })).includes(commit)) return true;
  // Applied work is committed together with the user's own edits.
  for (const head of landings.some(({ branch }) => branch === WORKING_TREE) ? heads : []) {
    if (await wasCommitted(repo, head, change)) return true;
  }
  return landings.length > 0 && haveFilesLanded(repo, commit, own, change.base);
}

/** False for a commit that git has collected. */
export async function isOnBranch(repo: Git, commit: string, branches: Branch[]): Promise<boolean> {
  for (let start = 0; start < branches.length; start += BRANCHES_PER_COMMAND) {
    const tips = branches.slice(start, start + BRANCHES_PER_COMMAND).map(({ tip }) => tip);
    const { ok, stdout } = await repo.try(
      'rev-list',
      '--max-count=1',
      commit,
      '--not',
      ...tips,
      '--',
    );
    if (ok && stdout === '') return true;
  }
  return false;
}

/** Whether a recent one of the branches has every file that this commit changes, just as it is. */
export async function haveFilesLanded(
  repo: Git,
  commit: string,
  branches: Branch[],
  since?: string,
): Promise<boolean> {
  for (const { tip } of branches.slice(0, COMPARED_BRANCHES)) {
    const base = await repo.try('merge-base', commit, tip);
    if (!base.ok) continue;
    const changed = await repo.changedFiles(since ?? base.stdout.trim(), commit);
    const different = new Set(await repo.changedFiles(commit, tip));
    if (changed.length > 0 && !changed.some((file) => different.has(file))) return true;
  }
  return false;
}

/** Where a branch has stood, as far back as its reflog is searched. */
export async function formerTipsOf(repo: Git, name: string): Promise<Branch[]> {
  const reflog = ['--walk-reflogs', `--max-count=${REFLOG_ENTRIES}`, `refs/heads/${name}`, '--'];
  const tips = (await repo.try('rev-list', ...reflog)).stdout.match(/\w+/g) ?? [];
  return tips.map((tip) => ({ name, tip }));
}
