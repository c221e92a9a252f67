// The files in a worktree that git ignores. They never land, so a check may rest only on those that
// a copy or the setup has prepared.

import { chmodSync, constants, existsSync, promises, rmdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { gitFolder } from '../registry/checkout.ts';
import { orNull } from '../system/errors.ts';
import { readDisposable, writeRecord } from '../system/records.ts';
import { fileStamp, forgetCopies, readCopies } from './copies.ts';
import type { Git } from './git.ts';

const PreparedSchema = v.object({
  /** The stamp of each ignored file, as the setup left it. */
  files: v.record(v.string(), v.string()),
  /** The worktree has caught up with other work since. */
  is_outdated: v.boolean(),
});

/** Call it when the worktree is as the copy and the setup have left it. */
export async function recordPrepared(git: Git): Promise<void> {
  const paths = await listIgnored(git);
  const files = Object.fromEntries(paths.map((path) => [path, fileStamp(join(git.cwd, path))]));
  writeRecord(recordPath(git), { files, is_outdated: false });
}

export function markOutdated(git: Git): void {
  writeRecord(recordPath(git), { files: readPrepared(git)?.files ?? {}, is_outdated: true });
}

export function readPrepared(git: Git) {
  return readDisposable(recordPath(git), PreparedSchema);
}

/** The ignored files that have come since the worktree was prepared. */
export async function unpreparedFiles(git: Git): Promise<string[]> {
  const prepared = { ...readCopies(git).files, ...readPrepared(git)?.files };
  return (await listIgnored(git)).filter((path) => !Object.hasOwn(prepared, path));
}

/** Whether a prepared file has been changed or deleted, or all were made for other work. */
export function needsPreparing(git: Git): boolean {
  const { files = {}, is_outdated = false } = readPrepared(git) ?? {};
  return (
    is_outdated ||
    Object.entries(files).some(([path, stamp]) => fileStamp(join(git.cwd, path)) !== stamp)
  );
}

/** Leaves the worktree as one that is yet to be given its copies and its setup. */
export async function deleteAllIgnored(git: Git): Promise<void> {
  markOutdated(git);
  forgetCopies(git);
  makeDeletable(git, await listIgnored(git));
  await git.run('clean', '--quiet', '--force', '--force', '-d', '-X');
}

export async function deleteIgnored(git: Git, paths: string[]): Promise<void> {
  makeDeletable(git, paths);
  for (const path of paths)
    await promises.rm(join(git.cwd, path), { recursive: true, force: true });
}

/** An empty folder counts for some tools: Python imports it as a package. */
export async function deleteWithEmptiedFolders(git: Git, paths: string[]): Promise<void> {
  await deleteIgnored(git, paths);
  for (let folder of new Set(paths.map((path) => dirname(path)))) {
    while (folder !== '.' && removeIfEmpty(join(git.cwd, folder))) folder = dirname(folder);
  }
}

function removeIfEmpty(folder: string): boolean {
  orNull(() => rmdirSync(folder));
  return !existsSync(folder);
}

/** Some tools, such as Go, make their folders read-only. */
function makeDeletable(git: Git, paths: string[]): void {
  for (const folder of new Set(paths.map((path) => join(git.cwd, dirname(path))))) {
    orNull(() => chmodSync(folder, statSync(folder).mode | constants.S_IWUSR));
  }
}

/** A repository among them is one entry. */
function listIgnored(git: Git): Promise<string[]> {
  return git.list('ls-files', '-z', '--others', '--ignored', '--exclude-standard');
}

function recordPath(git: Git): string {
  return join(gitFolder(git.cwd), 'forks-prepared.json');
}
