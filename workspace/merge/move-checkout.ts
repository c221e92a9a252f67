// Git rewrites a checkout's files in place, and leaves them cut short if the disk fills meanwhile.
import { linkSync, lstatSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ForksError, messageOf, orNull } from '../../system/errors.ts';
import { rename } from '../../system/files.ts';
import type { Git } from '../git.ts';

const FAST_FORWARD = ['merge', '--quiet', '--ff-only', '--no-squash', '--no-overwrite-ignore'];
const REPLACE = ['checkout', '--quiet', '--no-overwrite-ignore', '-B'];
/** Git says these before it has touched a file. */
const REFUSED =
  /would be (overwritten|removed)|Not possible to fast-forward|index\.lock': File exists/;

/** Moves a clean checkout and its branch from one commit to another, or leaves them as they were. */
export async function moveCheckout(
  checkout: Git,
  branch: string,
  from: string,
  to: string,
): Promise<void> {
  const files = await checkout.changedFiles(from, to);
  const paths = [...files.map((file) => join(checkout.cwd, file)), await checkout.ownPath('index')];
  const folder = mkdtempSync(await checkout.ownPath('forks-before-merge-'));
  const saved = paths.map((path, index) => save(path, join(folder, String(index))));
  try {
    const isForward = await checkout.isAncestor(from, to);
    await checkout.run(...(isForward ? FAST_FORWARD : [...REPLACE, branch]), to);
  } catch (error) {
    if (REFUSED.test(messageOf(error)) || (await checkout.commitOf('HEAD')) !== from) throw error;
    await restore(checkout, saved);
    throw new ForksError(
      'git_failed',
      messageOf(error),
      'The checkout is as it was. If the disk is full, free some space. Then run the command again.',
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

interface Saved {
  path: string;
  existed: boolean;
  /** A hard link, which takes no space and can be renamed back. Null across file systems. */
  link: string | null;
}

function save(path: string, link: string): Saved {
  const isLinked = orNull(() => linkSync(path, link)) !== null;
  return { path, existed: isFile(path), link: isLinked ? link : null };
}

async function restore(checkout: Git, saved: Saved[]): Promise<void> {
  for (const { path, existed } of saved) {
    if (!existed && isFile(path)) rmSync(path);
  }
  const unlinked: string[] = [];
  for (const { path, link } of saved.filter(({ existed }) => existed)) {
    const wasRenamed = orNull(() => {
      mkdirSync(dirname(path), { recursive: true });
      return link && rename(link, path);
    });
    if (wasRenamed === null) unlinked.push(path);
  }
  await checkout.feed(unlinked, 'checkout-index', '--force', '-z', '--stdin');
}

function isFile(path: string): boolean {
  return orNull(() => !lstatSync(path).isDirectory()) ?? false;
}
