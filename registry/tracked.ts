// What git tracks in a run folder. A clone or a pull may have brought it, even over the run's own files.
import { lstatSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import * as v from 'valibot';
import { changeStamp } from '../system/files.ts';
import { askProgram } from '../system/programs/capture.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import { checkoutTop, gitFolder } from './checkout.ts';
import { OWN_ENTRIES, type Run } from './run.ts';

const TIMEOUT_S = 60;
/** In a git hook they name the hook's checkout. */
const WITHOUT_HOOK_VARIABLES = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
};

const MemoSchema = v.object({
  /** Git's index as it was when it was asked. No commit can foretell this stamp. */
  git_index: v.string(),
  files: v.array(v.string()),
});

export function hasTrackedRecords(run: Run): boolean {
  const records = [...OWN_ENTRIES, 'worktrees'].filter((entry) => entry !== '.gitignore');
  return trackedFiles(run).some((file) => {
    const [entry = ''] = file.toLowerCase().split('/');
    // Forks write their notes, and other forks are given them.
    return entry === 'notes' ? isLink(run.path(file)) : records.includes(entry);
  });
}

export function isLink(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

/** Their paths within the run, with slashes. Every command asks, and git is slow to start. */
export function trackedFiles(run: Run): string[] {
  const top = checkoutTop(run.dir);
  const stamp = top && changeStamp(join(gitFolder(top), 'index'));
  if (!top || !stamp) return [];
  const memoPath = run.indexPath('tracked.json');
  const memo = readDisposable(memoPath, MemoSchema);
  if (memo?.git_index === stamp) return memo.files;

  const files = trackedAt(top, run.dir)?.map((path) => path.replace(/^\//, ''));
  if (files) writeDisposable(memoPath, { git_index: stamp, files });
  return files ?? [];
}

export function isTracked(path: string): boolean {
  const top = checkoutTop(dirname(path));
  return top !== null && trackedAt(top, path)?.includes('') === true;
}

/** What follows `path` in each tracked path that starts with it. Null if git fails. */
function trackedAt(top: string, path: string): string[] | null {
  const route = relative(top, path).replaceAll(sep, '/');
  // A file system may ignore case.
  const args = ['-c', 'core.fsmonitor=', 'ls-files', '-z', '--', `:(literal,icase)${route}`];
  const env = { ...process.env, ...WITHOUT_HOOK_VARIABLES };
  // Asked from the top, since git would stop at the empty repository in the run folder.
  const listing = askProgram({ file: 'git', args }, { cwd: top, env, timeoutS: TIMEOUT_S });
  const files = listing?.split('\0').filter(Boolean);
  return files?.map((file) => file.slice(route.length)) ?? null;
}
