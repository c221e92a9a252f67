import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkoutTop } from '../../registry/checkout.ts';
import type { Git } from '../../workspace/git.ts';

const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard'];
const SUBMODULE_MODE = '160000';

/** The paths below git's folder that it does not ignore, those in submodules included, sorted. */
export async function unignoredPaths(git: Git): Promise<string[]> {
  if (checkoutTop(git.cwd) === null) return (await listWithoutRepository(git)).sort();
  const [staged, untracked] = await Promise.all([
    git.list('ls-files', '-z', '--stage'),
    git.list(...UNTRACKED),
  ]);
  // Git lists a repository that it does not track as a folder.
  const paths = new Set(untracked.filter((path) => !path.endsWith('/')));
  for (const entry of staged) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    if (!entry.startsWith(SUBMODULE_MODE)) paths.add(path);
    else if (existsSync(join(git.cwd, path, '.git'))) {
      for (const inner of await unignoredPaths(git.at(join(git.cwd, path)))) {
        paths.add(`${path}/${inner}`);
      }
    }
  }
  return [...paths].sort();
}

/** A folder may have .gitignore files without being a repository. An empty one lets git read them. */
async function listWithoutRepository(git: Git): Promise<string[]> {
  const empty = mkdtempSync(join(tmpdir(), 'forks-listing-'));
  try {
    await git.run('init', '--quiet', '--bare', empty);
    const paths = await git.list(`--git-dir=${empty}`, '--work-tree=.', ...UNTRACKED);
    return paths.filter((path) => !path.endsWith('/'));
  } finally {
    rmSync(empty, { recursive: true, force: true });
  }
}
