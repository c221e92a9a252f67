// What forks has copied into a worktree from the user's checkout. It is never committed, wherever
// the agent moves it.

import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as v from 'valibot';
import { gitFolder } from '../registry/checkout.ts';
import { orNull } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { readDisposable, writeRecord } from '../system/records.ts';
import { isSecretPath } from '../system/secret-files.ts';
import type { Git } from './git.ts';

export const INCLUDE_FILE = '.worktreeinclude';

const CopiesSchema = v.object({
  /** Each is copied once. A second copy would bring back what was deleted or upgraded. */
  globs: v.optional(v.array(v.string())),
  /** The stamp of each file, which a move keeps. */
  files: v.optional(v.record(v.string(), v.string()), {}),
  /** The files that look like secrets or settings, which are known by their content too. */
  sensitive: v.optional(v.array(v.object({ name: v.string(), blob: v.string() })), []),
});

/** Among more files than this, as in node_modules, only those with a secret's name are hashed. */
const FEW_FILES = 100;
/** In the output of `--raw -z`: the new blob and the path. */
const RAW_ENTRY = /:\d+ \d+ \w+ (\w+) [AMT]\0([^\0]+)\0/g;

export function readCopies(git: Git): v.InferOutput<typeof CopiesSchema> {
  return readDisposable(recordPath(git), CopiesSchema) ?? { files: {}, sensitive: [] };
}

export async function recordCopies(git: Git, globs: string[], paths: string[]): Promise<void> {
  const earlier = readCopies(git);
  const files = { ...earlier.files };
  for (const path of paths) files[path] = fileStamp(join(git.cwd, path));
  const hashed = paths.filter((path) => {
    const isLikely = paths.length <= FEW_FILES || isSecretPath(path);
    const stats = isLikely && !path.includes('\n') ? statIfPresent(join(git.cwd, path)) : null;
    return stats?.isFile() && stats.size > 0;
  });
  const blobs = await git.pipe(hashed.join('\n'), 'hash-object', '--stdin-paths');
  const sensitive = (blobs.match(/\w+/g) ?? []).map((blob, index) => ({
    blob,
    name: basename(hashed[index] ?? ''),
  }));
  writeRecord(recordPath(git), {
    globs: [...new Set([...(earlier.globs ?? []), ...globs])],
    files,
    sensitive: [...earlier.sensitive, ...sensitive],
  });
}

/** Has them copied anew. Their content stays known. */
export function forgetCopies(git: Git): void {
  writeRecord(recordPath(git), { ...readCopies(git), globs: undefined });
}

/**
 * The paths that hold a copy, in the index and in the commits since `saved`.
 * @param saved The commits that are known to hold none.
 */
export async function findCopies(git: Git, saved: [string, ...string[]]) {
  const { files, sensitive } = readCopies(git);
  const stamps = new Set(Object.values(files));
  if (stamps.size === 0) return { staged: [], isCommitted: false };
  const secretNames = new Set(sensitive.map(({ name }) => name).filter(isSecretPath));
  const tracked = await git.run('ls-tree', '-r', '-z', saved[0]);
  // A file such as `.env.example` may have the same content, and be moved as well.
  const blobs = new Set(
    sensitive.map(({ blob }) => blob).filter((blob) => !tracked.includes(blob)),
  );
  const copiesIn = (raw: string) =>
    [...raw.matchAll(RAW_ENTRY)].flatMap(([, blob = '', path = '']) => {
      // An editor gives the file that it saves a new stamp.
      const isEdited =
        secretNames.has(basename(path)) &&
        !tracked.includes(blob) &&
        !tracked.includes(`\t${path}\0`);
      return blobs.has(blob) || isEdited || stamps.has(fileStamp(join(git.cwd, path))) ? path : [];
    });

  const raw = ['--raw', '-z', '--no-abbrev', '--no-renames'];
  const commits = await git.run('rev-list', 'HEAD', '--not', ...saved, '--');
  const inCommits = copiesIn(await git.pipe(commits, 'diff-tree', '--stdin', '-r', '-m', ...raw));
  const staged = copiesIn(await git.run('diff-index', '--cached', ...raw, saved[0], '--'));
  return { staged, isCommitted: inCommits.length > 0 };
}

/** It changes with the file's content, and not with its name or its number of links. */
export function fileStamp(path: string): string {
  const stats = orNull(() => lstatSync(path));
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : `absent ${path}`;
}

function recordPath(git: Git): string {
  return join(gitFolder(git.cwd), 'forks-copied.json');
}
