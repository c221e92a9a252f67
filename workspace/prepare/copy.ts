// Copies chosen ignored files from the checkout into a worktree.

import { constants, existsSync, promises } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { checkoutTop, isWithin, withoutLinks } from '../../registry/checkout.ts';
import { messageOf, orNull, systemCode } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { capture } from '../../system/programs/capture.ts';
import { oneLine, someOf } from '../../system/text.ts';
import { INCLUDE_FILE, readCopies, recordCopies } from '../copies.ts';
import type { Git } from '../git.ts';

const FILES_AT_ONCE = 32;
const WORTH_CLONING_BYTES = 2 ** 17;
const MAX_PROBLEM_LENGTH = 300;

/** Copies what `.worktreeinclude` and the globs name, once for each worktree. Returns warnings. */
export async function copyIgnoredFiles(
  checkout: Git,
  worktree: Git,
  globs: string[],
): Promise<string[]> {
  const hasIncludeFile = statIfPresent(join(checkout.cwd, INCLUDE_FILE))?.isFile() ?? false;
  if (!hasIncludeFile && globs.length === 0) return [];
  const copied = readCopies(worktree).globs;
  const due = globs.filter((glob) => glob.startsWith('!') || !copied?.includes(glob));
  const includeFile = hasIncludeFile && !copied ? [`--exclude-from=${INCLUDE_FILE}`] : [];
  const files = await ignoredMatches(checkout, [...includeFile, ...due.map(globFlag)]);

  await recordCopies(worktree, globs, await copyAll(checkout, worktree.cwd, files));
  const environments = files.filter((file) => file.endsWith('/pyvenv.cfg')).map(dirname);
  if (environments.length === 0) return [];
  return [
    `The copy of ${someOf(environments)} still names the checkout in its scripts and editable ` +
      "packages, so tests may run the checkout's code. Make it anew with --setup.",
  ];
}

/** Whether a glob names anything that would be copied. */
export async function matchesIgnoredFile(checkout: Git, glob: string): Promise<boolean> {
  return (await ignoredMatches(checkout, [globFlag(glob)])).length > 0;
}

/** A glob is a line of a `.gitignore`, which spells `./name` as `/name`. */
function globFlag(glob: string): string {
  return `--exclude=${glob.replace(/^(!?)\.\//, '$1/')}`;
}

/** A repository among them is one entry, which ends with a slash. */
async function ignoredMatches(checkout: Git, patternFlags: string[]): Promise<string[]> {
  if (patternFlags.length === 0) return [];
  const untracked = ['ls-files', '-z', '--others', '--ignored'];
  const matches = await checkout.list(...untracked, ...patternFlags);
  if (matches.length === 0) return [];
  const ignored = new Set(await checkout.list(...untracked, '--exclude-standard'));
  return matches.filter((file) => ignored.has(file) && !isWorkspace(checkout.cwd, file));
}

/** A run or another worktree, whose copy would act on the original. */
function isWorkspace(top: string, file: string): boolean {
  if (file.startsWith('.forks/')) return true;
  if (!file.endsWith('/')) return false;
  const folder = resolve(top, file);
  return checkoutTop(folder) !== folder || !existsSync(join(folder, '.git', 'HEAD'));
}

/** Returns the files that it has made. */
async function copyAll(checkout: Git, worktree: string, files: string[]): Promise<string[]> {
  const made: string[] = [];
  const queue = files.toReversed();
  const folders = new Map<string, Promise<unknown>>();
  const copyOne = async (file: string) => {
    const [from, to] = [resolve(checkout.cwd, file), resolve(worktree, file)];
    const stats = await promises.lstat(from);
    const folder = stats.isDirectory() ? to : dirname(to);
    if (!folders.has(folder)) folders.set(folder, promises.mkdir(folder, { recursive: true }));
    await folders.get(folder);

    if (stats.isDirectory()) {
      for (const entry of await promises.readdir(from)) queue.push(join(file, entry));
    } else if (stats.isSymbolicLink()) {
      await copyLink(from, to, checkout.cwd);
    } else if (stats.isFile()) {
      if (process.platform === 'darwin' && stats.size >= WORTH_CLONING_BYTES)
        await cloneOnMac(from, to, checkout);
      await promises.copyFile(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      // A build tool would take a copy with today's date as newer than the sources.
      await promises.utimes(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    }
    if (!stats.isDirectory()) made.push(file);
  };

  while (queue.length > 0) {
    checkout.limits.signal?.throwIfAborted();
    const batch = await Promise.allSettled(queue.splice(-FILES_AT_ONCE).map(copyOne));
    for (const copy of batch) {
      // What the worktree has stays, and what has just left the checkout is not missed.
      if (copy.status === 'fulfilled' || /^(EEXIST|ENOENT)$/.test(systemCode(copy.reason) ?? ''))
        continue;
      throw new Error(
        `a file could not be copied: ${oneLine(messageOf(copy.reason), MAX_PROBLEM_LENGTH)}`,
      );
    }
  }
  return made;
}

/** Node cannot copy on write there. If this fails too, the plain copy that follows does the work. */
async function cloneOnMac(from: string, to: string, { cwd, env, limits }: Git): Promise<void> {
  await capture({ file: '/bin/cp', args: ['-c', '-n', '-p', from, to] }, { cwd, env, ...limits });
}

/** A link into the checkout, as package managers make for workspaces, must lead into the worktree. */
async function copyLink(from: string, to: string, checkout: string): Promise<void> {
  const named = resolve(dirname(from), await promises.readlink(from));
  const target = isWithin(checkout, named) ? named : (orNull(() => withoutLinks(named)) ?? named);
  const text = isWithin(checkout, target) ? relative(dirname(from), target) || '.' : named;
  // The type counts only on Windows, where a junction needs no privilege.
  const isFolder = orNull(() => statIfPresent(from))?.isDirectory();
  await promises.symlink(text, to, isFolder ? 'junction' : 'file');
}
