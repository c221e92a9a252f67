// Reads a ref from git's own files. A job asks for a dozen, and starting git is the slow part.
// Each function returns undefined where only git can tell.

import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { commonGitFolder, gitFolder } from '../registry/checkout.ts';
import { readIfPresent, statIfPresent } from '../system/files.ts';

const COMMIT = /^[0-9a-f]{40,64}$/;
const OF_ONE_WORKTREE = ['HEAD', 'MERGE_HEAD'];
/** These can name only a commit, and have none of the syntax of a revision, such as `main~1`. */
const SHARED = /^refs\/(stash|heads(\/[\w-]+(\.[\w-]+)*)+)$/;
const ON_BRANCH = 'ref: refs/heads/';

/** The commit of HEAD, MERGE_HEAD, the stash or `refs/heads/NAME`. Null if there is no such ref. */
export function plainCommit(top: string, ref: string): string | null | undefined {
  const text = readRef(top, ref);
  if (ref === 'HEAD' && text?.startsWith(ON_BRANCH))
    return plainCommit(top, text.slice('ref: '.length));
  return typeof text !== 'string' || COMMIT.test(text) ? text : undefined;
}

/** The branch that is checked out. Null on a detached HEAD. */
export function plainBranch(top: string): string | null | undefined {
  const head = readRef(top, 'HEAD') ?? '';
  if (COMMIT.test(head)) return null;
  const isPlain = head.startsWith(ON_BRANCH) && plainCommit(top, 'HEAD') !== undefined;
  return isPlain ? head.slice(ON_BRANCH.length) : undefined;
}

function readRef(top: string, ref: string): string | null | undefined {
  const isOwn = OF_ONE_WORKTREE.includes(ref);
  if (!(isOwn || SHARED.test(ref)) || !hasRefsInFiles(top)) return undefined;
  const folder = isOwn ? gitFolder(top) : commonGitFolder(top);
  const path = join(folder, ref);
  const text = statIfPresent(path) ? readPlainFile(path) : null;
  // In git's own order, so that a ref which is being packed is not missed.
  return text === null && !isOwn ? readPacked(folder, ref) : text;
}

/** Whether to trust another user's repository is for git to say. */
function hasRefsInFiles(top: string): boolean {
  const owners = [top, join(gitFolder(top), 'HEAD')].map((path) => statIfPresent(path)?.uid ?? -1);
  const isOurs = owners.every((owner) => owner === process.getuid?.());
  return isOurs && !existsSync(join(commonGitFolder(top), 'reftable'));
}

function readPlainFile(path: string): string | undefined {
  const isFile = lstatSync(path, { throwIfNoEntry: false })?.isFile();
  return isFile ? readIfPresent(path)?.trimEnd() : undefined;
}

function readPacked(folder: string, ref: string): string | null {
  const packed = readIfPresent(join(folder, 'packed-refs')) ?? '';
  const end = packed.indexOf(` ${ref}\n`);
  return end === -1 ? null : packed.slice(packed.lastIndexOf('\n', end) + 1, end);
}
