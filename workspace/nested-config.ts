// Git looks into the repositories inside a worktree, and runs the programs that their config names.
// A sandboxed agent can write such a config, and our git runs outside its sandbox.
import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { gitFolder, isWithin, withoutLinks } from '../registry/checkout.ts';
import type { Git } from './git.ts';

/** What `git init` and `git clone` write, and others that make our git run nothing. */
const HARMLESS_SETTINGS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode)$/,
  /^core\.(symlinks|autocrlf|hookspath|sparsecheckout|sparsecheckoutcone)$/,
  /^extensions\.(objectformat|refstorage|worktreeconfig)$/,
  /^(remote|submodule)\..+\.(url|fetch|tagopt|active)$/,
  /^(branch|user)\./,
  /^(commit\.gpgsign|lfs\.repositoryformatversion)$/,
];

export interface UnsafeRepository {
  folder: string;
  /** One that is not known to be harmless. */
  setting: string;
}

/** The repositories in a worktree that git must not look into. Finding them runs no such program. */
export function findUnsafeRepositories(worktree: Git): Promise<UnsafeRepository[]> {
  return findBelow(worktree, withoutLinks(gitFolder(worktree.cwd)));
}

/** @param ownGitFolder The worktree's. It holds those of its submodules, out of a sandbox's reach. */
async function findBelow(git: Git, ownGitFolder: string): Promise<UnsafeRepository[]> {
  const found: UnsafeRepository[] = [];
  for (const folder of await nestedFolders(git)) {
    const nested = git.inWorktree(join(git.cwd, folder));
    const { ok, stdout } = await nested.try('rev-parse', '--absolute-git-dir');
    if (!ok) continue;
    const setting = isWithin(ownGitFolder, stdout.trimEnd()) ? null : await unknownSetting(nested);
    if (setting !== null) {
      found.push({ folder, setting });
      continue;
    }
    for (const inner of await findBelow(nested, ownGitFolder)) {
      found.push({ ...inner, folder: `${folder}/${inner.folder}` });
    }
  }
  return found;
}

/** Every tracked path is tried, since a repository may have taken the place of a file. */
async function nestedFolders(git: Git): Promise<string[]> {
  const paths = await git.list('ls-files', '-z', '--cached', '--others', '--exclude-standard');
  return paths
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => existsSync(join(git.cwd, path, '.git')))
    .filter((path) => lstatSync(join(git.cwd, path)).isDirectory());
}

async function unknownSetting(git: Git): Promise<string | null> {
  const listing = await git.run('config', '--list', '--show-scope', '--name-only', '-z');
  for (const [, scope, setting = ''] of listing.matchAll(/([^\0]*)\0([^\0]*)\0/g)) {
    const isOwn = scope === 'local' || scope === 'worktree';
    if (isOwn && !HARMLESS_SETTINGS.some((harmless) => harmless.test(setting))) return setting;
  }
  return null;
}
