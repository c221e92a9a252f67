// Puts a worktree back as its setup left it, so that its next user needs no setup of its own.

import { existsSync, lstatSync, promises } from 'node:fs';
import { join, resolve } from 'node:path';
import * as v from 'valibot';
import { gitFolder } from '../../registry/checkout.ts';
import { digest } from '../../system/digest.ts';
import { orNull } from '../../system/errors.ts';
import { removeIfPresent } from '../../system/files.ts';
import { readDisposable, writeRecord } from '../../system/records.ts';
import { fileStamp, readCopies } from '../copies.ts';
import type { Git } from '../git.ts';
import { deleteIgnored } from '../ignored.ts';
import { unusualEntries } from '../index-entries.ts';
import { inSubmodule } from '../submodules.ts';

const ReusableSchema = v.object({
  recipe: v.string(),
  /** Whether `git status` shows any of what the setup did. */
  has_uncommitted: v.boolean(),
  /** The stamp of each file and folder that differs from the commit, ignored or not. */
  stamps: v.record(v.string(), v.string()),
  /** Of what a reset cannot put back. */
  fingerprint: v.string(),
});

/** In a worktree's git folder. `git reset` ends a merge, but none of these. */
const OPERATIONS = ['rebase-merge', 'rebase-apply', 'sequencer', 'BISECT_START'];

export interface Preparation {
  commit: string;
  /** All else that the setup's outcome is known to depend on. */
  inputs: unknown[];
  /** Where copies come from. */
  checkout: Git;
}

/** Call it when a worktree has had its copies and its setup, and nothing else. */
export async function recordReusable(git: Git, preparation: Preparation): Promise<void> {
  const uncommitted = await git.uncommittedFiles();
  const paths = [...uncommitted, ...(await listDifferences(git)).untracked];
  writeRecord(recordPath(git), {
    recipe: recipeOf(preparation),
    has_uncommitted: uncommitted.length > 0,
    stamps: Object.fromEntries(paths.map((path) => [path, stampOf(git, path)])),
    fingerprint: await fingerprintOf(git, preparation.checkout),
  });
}

/** Leaves it as it was recorded, detached at the commit. If it returns null, prepare it anew. */
export async function resetForReuse(
  git: Git,
  preparation: Preparation,
): Promise<{ hasUncommitted: boolean } | null> {
  const record = readDisposable(recordPath(git), ReusableSchema);
  if (record?.recipe !== recipeOf(preparation)) return null;
  if (OPERATIONS.some((name) => existsSync(join(gitFolder(git.cwd), name)))) return null;
  const { commit, checkout } = preparation;
  const { stamps } = record;

  // The reset must move no branch, and with `--hard` would undo what the setup did to tracked files.
  if ((await git.currentBranch()) !== null)
    await git.run('update-ref', '--no-deref', 'HEAD', commit);
  await git.run('reset', '--quiet', commit, '--');
  const isForeign = (path: string) => !Object.hasOwn(stamps, path);
  const { modified, untracked } = await listDifferences(git);
  await deleteIgnored(git, untracked.filter(isForeign));
  const restore = ['checkout-index', '--force', '--index', '-z', '--stdin'];
  await git.feed(modified.filter(isForeign), ...restore);

  if (Object.entries(stamps).some(([path, stamp]) => stampOf(git, path) !== stamp)) return null;
  if ((await fingerprintOf(git, checkout)) !== record.fingerprint) return null;
  return { hasUncommitted: record.has_uncommitted };
}

export function forgetReusable(git: Git): void {
  removeIfPresent(recordPath(git));
}

function recipeOf({ commit, inputs }: Preparation): string {
  return digest(JSON.stringify([commit, inputs]));
}

/** An untracked folder ends with a slash. Ignored files count as untracked. */
async function listDifferences(git: Git): Promise<Record<'modified' | 'untracked', string[]>> {
  const lines = await git.list('ls-files', '-z', '-t', '--modified', '--others', '--directory');
  const tagged = (tag: string) =>
    lines.filter((line) => line.startsWith(tag)).map((line) => line.slice(tag.length));
  const untracked = tagged('? ');
  // Git alone would miss empty folders, and all in a nested repository.
  for (const path of untracked) {
    if (!path.endsWith('/')) continue;
    for (const entry of await promises.readdir(join(git.cwd, path), { withFileTypes: true }))
      untracked.push(path + entry.name + (entry.isDirectory() ? '/' : ''));
  }
  return { modified: tagged('C '), untracked };
}

/** A folder's time changes with every file that comes and goes. */
function stampOf(git: Git, path: string): string {
  const file = resolve(git.cwd, path);
  const mode = orNull(() => lstatSync(file).mode);
  return path.endsWith('/') ? `${mode}` : `${mode} ${fileStamp(file)}`;
}

/** It changes with the originals of the copies, with the index's flags, and with any submodule. */
async function fingerprintOf(git: Git, checkout: Git): Promise<string> {
  const { globs, files } = readCopies(git);
  const originals = Object.keys(files).map((path) => fileStamp(join(checkout.cwd, path)));
  return digest(JSON.stringify([globs, originals, await hiddenState(git)]));
}

async function hiddenState(git: Git): Promise<string[]> {
  const state: string[] = [];
  for (const { path, kind, isOverlooked } of await unusualEntries(git)) {
    // It would hide the next fork's edits.
    if (isOverlooked) state.push(path);
    const submodule = kind === 'submodule' ? inSubmodule(git, path) : null;
    if (!submodule) continue;
    const loose = await submodule.list('ls-files', '-z', '--others', '--modified');
    const stamps = loose.map((file) => fileStamp(join(submodule.cwd, file)));
    const tracked = await submodule.uncommittedFiles('no');
    state.push(await submodule.headCommit(), ...tracked, digest(stamps.join()));
    state.push(...(await hiddenState(submodule)));
  }
  return state;
}

function recordPath(git: Git): string {
  return join(gitFolder(git.cwd), 'forks-reusable.json');
}
