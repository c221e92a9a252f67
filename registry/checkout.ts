import { basename, dirname, join, resolve } from 'node:path';
import { readIfPresent, statIfPresent } from '../system/files.ts';

/** The top of the git checkout that holds this folder. Found without git, to start faster. */
export function checkoutTop(folder: string): string | null {
  const dotGit = join(folder, '.git');
  // Like git, we pass over a `.git` folder that is no repository. Sandboxes leave empty ones.
  if (statIfPresent(dotGit)?.isFile() || statIfPresent(join(dotGit, 'HEAD'))) return folder;
  const parent = dirname(folder);
  return parent === folder ? null : checkoutTop(parent);
}

/** The commit that is checked out, in the common case that two small files say so. Else null. */
export function plainHead(folder: string): string | null {
  const top = checkoutTop(folder);
  // Whether to trust another user's repository is for git to say.
  if (top === null || statIfPresent(join(top, '.git'))?.uid !== process.getuid?.()) return null;
  const read = (file: string) => readIfPresent(join(top, '.git', file))?.trimEnd() ?? '';
  const head = read('HEAD');
  const commit = head.startsWith('ref: refs/heads/') ? read(head.slice('ref: '.length)) : head;
  return /^[0-9a-f]{40,64}$/.test(commit) ? commit : null;
}

/** Like `checkoutTop`, but a linked worktree leads to the checkout that it belongs to. */
export function mainCheckoutTop(folder: string): string | null {
  const top = checkoutTop(folder);
  if (top === null || statIfPresent(join(top, '.git'))?.isDirectory()) return top;

  const pointer = readIfPresent(join(top, '.git'))?.match(/^gitdir: (.+?)\r?$/m)?.[1];
  const gitDir = resolve(top, pointer ?? '.git');
  const common = readIfPresent(join(gitDir, 'commondir'))?.trim();
  // A submodule has a pointer too, but no common folder.
  if (!common) return top;
  const commonDir = resolve(gitDir, common);
  return basename(commonDir) === '.git' ? dirname(commonDir) : commonDir;
}
