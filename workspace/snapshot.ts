// A checkout's files as a commit. Taking it changes nothing of the user's.

import { copyFileSync, lstatSync, mkdtempSync, rmSync, statSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { orNull } from '../system/errors.ts';
import { readRange } from '../system/files.ts';
import { secretFileTest } from '../system/secret-files.ts';
import type { Git } from './git.ts';

/** A fixed date and author, so that the same files give the same commit. */
const SNAPSHOT_IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'forks'],
    [`GIT_${role}_EMAIL`, 'forks@localhost'],
    [`GIT_${role}_DATE`, '2000-01-01T00:00:00Z'],
  ]),
);
/** A larger file is judged by its beginning. */
const SEARCHED_BYTES = 2 ** 20;

export interface Snapshot {
  /** On top of HEAD, or HEAD itself if nothing is uncommitted. */
  commit: string;
  /** The files that HEAD lacks, and that were left out as secrets. */
  secrets: string[];
}

/** It has staged, unstaged and untracked files, and no ignored ones. */
export async function snapshotWorkingTree(git: Git): Promise<Snapshot> {
  const head = await git.headCommit();
  // In a submodule, git would run whatever its settings name, which a fork may have written.
  const flags = [
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=all',
    '--ignore-submodules=dirty',
  ];
  const entries = (await git.list('status', ...flags))
    .map((entry) => ({ state: entry.slice(0, 2), path: entry.slice('XY '.length) }))
    // A repository that is no submodule cannot be held by a commit.
    .filter(({ path }) => !path.endsWith('/'));
  if (entries.length === 0) return { commit: head, secrets: [] };

  const isSecret = secretFileTest(git.env);
  const secrets = entries
    .filter(
      ({ state, path }) => /[?A]/.test(state) && isSecret(path, beginningOf(join(git.cwd, path))),
    )
    .map(({ path }) => path);
  const paths = (wanted: (state: string) => boolean) =>
    entries.filter(({ state }) => wanted(state)).map(({ path }) => path);
  const tree = await withScratchIndex(git, async (scratch, index) => {
    copyIndex(await git.ownPath('index'), index);
    const update = ['update-index', '-z', '--add', '--replace'];
    await scratch.feed(
      [...paths((state) => state === 'D '), ...secrets],
      ...update,
      '--force-remove',
      '--stdin',
    );
    const present = paths((state) => state !== 'D ').filter((path) => !secrets.includes(path));
    await scratch.feed(present, ...update, '--remove', '--stdin');
    return (await scratch.run('write-tree')).trim();
  });
  if (tree === (await git.run('rev-parse', `${head}^{tree}`)).trim())
    return { commit: head, secrets };
  const author = git.withVariables(SNAPSHOT_IDENTITY);
  const commit = await author.run('commit-tree', '-p', head, '-m', 'Uncommitted changes', tree);
  return { commit: commit.trim(), secrets };
}

/** Runs git on an index of its own, which begins empty. */
export async function withScratchIndex<T>(
  git: Git,
  work: (scratch: Git, index: string) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'forks-index-'));
  try {
    const index = join(folder, 'index');
    return await work(git.withVariables({ GIT_INDEX_FILE: index }), index);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** With its time, by which git knows which files may have changed unnoticed. */
function copyIndex(from: string, to: string): void {
  const { atime, mtime } = statSync(from);
  copyFileSync(from, to);
  utimesSync(to, atime, mtime);
}

function beginningOf(path: string): string | null {
  const stats = orNull(() => lstatSync(path));
  if (!stats?.isFile()) return null;
  return readRange(path, 0, Math.min(stats.size, SEARCHED_BYTES)).toString();
}
