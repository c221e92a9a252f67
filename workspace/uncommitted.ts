// Keeps the checkout's uncommitted work under a ref while a fork works there. No rule could refuse
// every command that deletes or overwrites a file.

import { patchOf } from './changes.ts';
import type { Git } from './git.ts';
import { snapshotWorkingTree, withScratchIndex } from './snapshot.ts';

/** Each takes two git commands. Any further changed file counts as lost. */
const MAX_EXAMINED = 100;

/** Returns whether there was any. A branch without a commit cannot be given a snapshot. */
export async function keepUncommitted(git: Git, ref: string): Promise<boolean> {
  const head = await git.commitOf('HEAD');
  if (head === null) return false;
  const { commit } = await snapshotWorkingTree(git);
  if (commit === head) return false;
  await git.run('update-ref', ref, commit);
  return true;
}

/** The files that have lost work which the ref has. If there are none, the ref is deleted. */
export async function lostUncommitted(git: Git, ref: string): Promise<string[]> {
  const kept = await git.commitOf(ref);
  if (kept === null) return [];
  const now = await presentTree(git, kept);
  const differsFromCommitted = new Set(await git.changedFiles(`${kept}^`, now));
  const lost: string[] = [];
  for (const [index, file] of (await git.changedFiles(kept, now)).entries()) {
    const mayBeKept = differsFromCommitted.has(file) && index < MAX_EXAMINED;
    if (!mayBeKept || (await hasLostEdit(git, file, kept, now))) lost.push(file);
  }
  if (lost.length === 0) await git.run('update-ref', '-d', ref);
  return lost;
}

/** The snapshot, with its uncommitted files as they are now. */
async function presentTree(git: Git, snapshot: string): Promise<string> {
  const files = await git.changedFiles(`${snapshot}^`, snapshot);
  return withScratchIndex(git, async (scratch) => {
    await scratch.run('read-tree', snapshot);
    await scratch.feed(files, 'update-index', '-z', '--add', '--remove', '--replace', '--stdin');
    return (await scratch.run('write-tree')).trim();
  });
}

/** A fork may well change a line of an edit. The edit is lost if most of its lines are gone. */
async function hasLostEdit(git: Git, file: string, kept: string, now: string): Promise<boolean> {
  const present = await git.try('cat-file', 'blob', `${now}:${file}`);
  if (!present.ok || present.stdout.includes('\0')) return true;
  const lines = new Set(present.stdout.split('\n').map((line) => line.trim()));
  const patch = await patchOf(git, { from: `${kept}^`, to: kept, paths: [file] });
  const hunks = patch.split(/^@@ .*\n/m).slice(1);
  return hunks.some((hunk) => {
    const added = [...hunk.matchAll(/^\+(.*\S)/gm)].map(([, line = '']) => line.trim());
    return added.filter((line) => !lines.has(line)).length > added.length / 2;
  });
}
