// A fork's work as one value, and how git is made to merge exactly that.

import type { LandedTip } from '../registry/landing.ts';
import { digest } from '../system/digest.ts';
import { FORK_BRANCHES } from './folders.ts';
import type { Git } from './git.ts';
import { withScratchIndex } from './snapshot.ts';

/** All that differs between two commits. Catching up with a branch moves the base. */
export interface Change {
  base: string;
  tip: string;
}

export const TRAILER = 'Forks-Change';
/** Applied work is usually in the first commit that touches its files. */
const SEARCHED_EDITS = 5;
const SHORT_LENGTH = 12;
/** How many commits of a fork, and of a branch, are compared by their patches. */
const MAX_COMPARED = 200;
/** A command line is short on Windows. A few of a change's files are enough to find its commits. */
const MAX_PATHS = 20;
const PATCH = ['--patch', '--unified=0', '--no-renames', '--full-index'];

/** Where a change is kept from git's garbage collection, whatever becomes of its branch. */
export function changeRefs(branch: string): string {
  return `refs/forks/changes/${branch.slice(FORK_BRANCHES.length)}`;
}

/** A `label` is the last part of a ref's name. */
export function keepCommits(repo: Git, kept: Record<'branch' | 'label' | 'commit', string>[]) {
  const updates = kept.flatMap(({ branch, label, commit }) => [
    `update ${changeRefs(branch)}/${label}`,
    commit,
    '',
  ]);
  return repo.feed(updates, 'update-ref', '-z', '--stdin');
}

export async function freeChangeRefs(repo: Git, branch: string): Promise<void> {
  const refs = await repo.run('for-each-ref', '--format=%(refname)', `${changeRefs(branch)}/`);
  const deletions = (refs.match(/\S+/g) ?? []).flatMap((ref) => [`delete ${ref}`, '']);
  await repo.feed(deletions, 'update-ref', '-z', '--stdin');
}

/** The line by which a commit is known to hold a change up to this tip, also after a rebase. */
export function trailerOf(branch: string, tip: string): string {
  return `${TRAILER}: ${changeId(branch)}-${tip.slice(0, SHORT_LENGTH)}`;
}

export function changeId(branch: string): string {
  return digest(branch, SHORT_LENGTH);
}

/**
 * A commit with the files of `commit`, whose history also has `others`. Git merges from the latest
 * commit that two sides share, so this decides where a merge begins. No such commit ever lands.
 */
export async function withHistory(repo: Git, commit: string, others: string[]): Promise<string> {
  const independent = await repo.run('merge-base', '--independent', commit, ...others);
  const missing = independent.split('\n').filter((other) => other && other !== commit);
  if (missing.length === 0) return commit;
  return repo.commitTree(commit, [commit, ...missing], 'Move the base of a change');
}

/**
 * The tips of a change, present or earlier, whose work `head` has under another commit's id.
 * @param since A commit from before the change was begun.
 */
export async function tipsLandedOn(
  repo: Git,
  head: string,
  known: { branch: string; since: string; landings: LandedTip[] },
): Promise<string[]> {
  const { branch, since, landings } = known;
  if (landings.length === 0) return [];
  const search = ['--format=%B', '--fixed-strings', `--grep=${TRAILER}: ${changeId(branch)}`];
  const messages = await repo.run('rev-list', ...search, head, `^${since}`, '--');
  const tips = new Set<string>();
  for (const { tip, commit } of landings) {
    const isThere =
      messages.includes(trailerOf(branch, tip)) || (await repo.isAncestor(commit, head));
    if (isThere && (await repo.commitOf(tip))) tips.add(tip);
  }
  return [...tips];
}

/**
 * The commits of a change whose work is on one of these heads as the same patch, or a series of them.
 * @param search `earlierTips` may have been amended since. `flags` choose among the heads' commits.
 */
export async function tipsByPatch(
  repo: Git,
  { base, tip }: Change,
  heads: string[],
  search: { earlierTips: string[]; flags?: string[] },
): Promise<string[]> {
  const few = ['--no-merges', `--max-count=${MAX_COMPARED}`];
  const range = [...few, ...(search.flags ?? []), ...heads, `^${tip}`, '--'];
  if (heads.length === 0 || (await repo.run('rev-list', ...range)) === '') return [];
  const files = (await repo.changedFiles(base, tip)).slice(0, MAX_PATHS);
  if (files.length === 0) return [];
  const suspects = await repo.run('--literal-pathspecs', 'rev-list', ...range, ...files);
  if (suspects === '') return [];
  const patches = await repo.pipe(suspects, 'diff-tree', '--stdin', '-r', ...PATCH);
  const ids = new Set(patches.split(/^[0-9a-f]{40,64}\n/m).map(patchId));

  const own = await repo.run('rev-list', '--reverse', ...few, tip, `^${base}`, '--');
  const landed: string[] = [];
  for (const commit of new Set([...search.earlierTips, ...(own.match(/\w+/g) ?? []), tip])) {
    for (const from of new Set([base, landed.at(-1) ?? base])) {
      const { stdout } = await repo.try('diff-tree', '-r', ...PATCH, from, commit, '--');
      if (stdout !== '' && ids.has(patchId(stdout))) landed.push(commit);
    }
  }
  return [...new Set(landed)];
}

/** The files whose part of a change `head` has, wherever in the file and beside whatever else. */
export async function filesHeldBy(repo: Git, head: string, { base, tip }: Change) {
  const files = await repo.changedFiles(base, tip);
  const different = new Set(await repo.changedFiles(tip, head));
  const held = await withScratchIndex(repo, async (scratch) => {
    await scratch.run('read-tree', head);
    const canUndo = (patch: string) =>
      scratch.try('apply', '--cached', '--check', '--reverse', '-C1', patch);
    const found: string[] = [];
    for (const file of files) {
      if (!different.has(file) || (await withPatchFile(repo, [base, tip, '--', file], canUndo)).ok)
        found.push(file);
    }
    return found;
  });
  return { any: held.length > 0, all: held.length > 0 && held.length === files.length };
}

/** Whether `head` holds all of a change, or did before later commits edited the same lines. */
export async function wasCommitted(repo: Git, head: string, change: Change): Promise<boolean> {
  if ((await filesHeldBy(repo, head, change)).all) return true;
  const [file] = await repo.changedFiles(change.base, change.tip);
  if (file === undefined) return false;
  const edits = await repo.run(
    '--literal-pathspecs',
    'rev-list',
    '--reverse',
    head,
    `^${change.base}`,
    '--',
    file,
  );
  for (const commit of edits.match(/\w+/g)?.slice(0, SEARCHED_EDITS) ?? []) {
    if ((await filesHeldBy(repo, commit, change)).all) return true;
  }
  return false;
}

/** Through a file, since a patch need not be UTF-8. */
export function withPatchFile<T>(
  repo: Git,
  range: string[],
  use: (path: string) => Promise<T>,
): Promise<T> {
  return withScratchIndex(repo, async (_scratch, index) => {
    const path = `${index}.patch`;
    await repo.run(
      '--literal-pathspecs',
      'diff-tree',
      '--patch',
      '--binary',
      `--output=${path}`,
      ...range,
    );
    return use(path);
  });
}

export async function patchIdOf(repo: Git, from: string, to: string): Promise<string> {
  return patchId((await repo.try('diff-tree', '-r', ...PATCH, from, to, '--')).stdout);
}

/** Unlike `git patch-id`, it counts white space. It ignores only where in a file the lines are. */
function patchId(patch: string): string {
  return digest(patch.replace(/^index .*\n(?=--- )|^@@ .*\n/gm, ''), 32);
}
