// Merges the files of two commits.

import { lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import { removeIfPresent } from '../../system/files.ts';
import { mergeCommit } from '../conflicts.ts';
import type { Git } from '../git.ts';
import type { MergeWorktree } from './merge-worktree.ts';

/** Longer than any row of such signs that a text has of its own. */
const MARKER_SIZE = 61;
const CONFLICT =
  /^<{61}.*\r?\n([\s\S]*?)^\|{61}.*\r?\n([\s\S]*?)^={61}\r?\n([\s\S]*?)^>{61}.*\r?\n/gm;

/** `merge --union`: a conflict in which both sides only add lines is settled by keeping both. */
export interface Uniting {
  globs: string[];
  /** Our side may also have lost lines, as when a rebuild leaves out a fork that had added them. */
  allowsLosses: boolean;
}

/** Returns a tree or a commit with the merged files, or else the files in conflict. */
export async function mergeFiles(
  worktree: MergeWorktree,
  ours: string,
  theirs: string,
  uniting: Uniting,
): Promise<string | string[]> {
  // This needs no checkout. It fails before git 2.38, and prints a message for a file that both
  // sides changed, which only a checkout merges by the `.gitattributes` of our side.
  const query = ['merge-tree', '--write-tree', '--messages', ours, theirs];
  const { ok, stdout } = await (await worktree.open(ours)).try(...query);
  if (ok && /^\w+\s*$/.test(stdout)) return stdout.trim();

  const git = await worktree.checkOut(ours);
  const conflicts = await mergeUniting(git, theirs, uniting);
  return conflicts.length > 0 ? conflicts : git.headCommit();
}

/** Merges a commit into HEAD. Returns the files that stay in conflict. */
async function mergeUniting(git: Git, commit: string, uniting: Uniting): Promise<string[]> {
  const conflicts = await mergeCommit(git, commit, 'Draft', '--no-ff');
  if (conflicts.length === 0 || uniting.globs.length === 0) return conflicts;
  const isChosen = picomatch(uniting.globs, { dot: true });
  const open: string[] = [];
  for (const file of conflicts) {
    const isUnited =
      (uniting.globs.includes(file) || isChosen(file)) && (await unite(git, file, uniting));
    if (!isUnited) open.push(file);
  }
  if (open.length === 0) await git.run('commit', '--quiet', '--no-edit');
  return open;
}

async function unite(git: Git, file: string, { allowsLosses }: Uniting): Promise<boolean> {
  const written = await git.run('checkout-index', '--stage=all', '--', file);
  const [base = '.', ours = '.', theirs = '.'] = written.split(/\s/, 3);
  if (ours === '.' || theirs === '.') return false;
  // Both sides may have made the file.
  const original = base === '.' ? `${ours}.base` : base;
  if (base === '.') writeFileSync(join(git.cwd, original), '');
  const flags = ['--diff3', `--marker-size=${MARKER_SIZE}`];
  const { stderr } = await git.try('merge-file', ...flags, ours, original, theirs);
  // Latin-1 takes each byte as it is.
  const marked = readFileSync(join(git.cwd, ours), 'latin1');
  for (const temporary of [original, ours, theirs]) removeIfPresent(join(git.cwd, temporary));

  let isUnited = stderr === '' && !lstatSync(join(git.cwd, file)).isSymbolicLink();
  const text = marked.replace(CONFLICT, (_whole, our: string, shared: string, their: string) => {
    const added = linesAdded(shared, their);
    isUnited &&= added !== null && (allowsLosses || linesAdded(shared, our) !== null);
    return our + added;
  });
  if (!isUnited) return false;
  writeFileSync(join(git.cwd, file), text, 'latin1');
  await git.run('update-index', '--add', '--', file);
  return true;
}

/** Null if a line of `before` has been changed or removed. */
function linesAdded(before: string, after: string): string | null {
  const linesOf = (text: string) => text.match(/.*\r?\n/g) ?? [];
  const unmet: string[] = linesOf(before);
  const added = linesOf(after).filter((line) => !(line === unmet[0] && unmet.shift()));
  return unmet.length === 0 ? added.join('') : null;
}
