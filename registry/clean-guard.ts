// `git clean -xdf` deletes ignored files, but skips a folder that holds a repository.
import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { createOnce, readIfPresent } from '../system/files.ts';
import { checkoutTop, commonGitFolder, GUARD_MARK } from './checkout.ts';

/** Puts an empty repository in a run folder that lies in a checkout, and hides it from git. */
export function guardAgainstGitClean(runDir: string): void {
  const top = checkoutTop(runDir);
  if (top === null || top === runDir) return;
  // First, because `git status` would show the repository, and `git add --all` would fail on it.
  exclude(top, basename(dirname(runDir)) === '.forks' ? dirname(runDir) : runDir);

  const guard = join(runDir, '.git');
  if (existsSync(join(guard, 'HEAD'))) return;
  // One by one, so that a run that has just been deleted is not made again.
  for (const folder of [guard, join(guard, 'objects'), join(guard, 'refs')]) {
    if (!existsSync(folder)) mkdirSync(folder);
  }
  createOnce(join(guard, GUARD_MARK), 'This empty repository keeps `git clean` out of the run.\n');
  createOnce(join(guard, 'HEAD'), 'ref: refs/heads/main\n');
}

function exclude(top: string, folder: string): void {
  const route = relative(top, folder).replaceAll(sep, '/');
  if (route === '' || /[\r\n]/.test(route)) throw new Error(`Git cannot exclude ${folder}.`);
  const line = `/${route.replace(/[\\*?[]/g, '\\$&')}/`;
  const file = join(commonGitFolder(top), 'info', 'exclude');
  const text = readIfPresent(file) ?? '';
  if (text.split(/\r?\n/).includes(line)) return;
  if (!existsSync(dirname(file))) mkdirSync(dirname(file));
  appendFileSync(file, `${text === '' || text.endsWith('\n') ? '' : '\n'}${line}\n`);
}
