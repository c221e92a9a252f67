// Where worktrees lie, and the user's list of them, which outlives any run or repository.
import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as v from 'valibot';
import { digest } from '../system/digest.ts';
import { orNull } from '../system/errors.ts';
import { listFolder, readIfPresent, removeIfPresent, statIfPresent } from '../system/files.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import { isWithin, withoutLinks, worktreeRecords } from './checkout.ts';
import { stateFolder } from './known-runs.ts';
import { isSlotPath } from './pool.ts';
import { Run } from './run.ts';
import { readSavedSettings } from './settings.ts';
import { latestSpec } from './spec.ts';

const KnownWorktreeSchema = v.object({
  path: v.string(),
  branch: v.string(),
  repo: v.string(),
  /** The run's folder. */
  run: v.string(),
  /** The fork's name. */
  name: v.string(),
  /** The inode of the folder that holds it. Releases up to 0.2 had none. */
  parent_inode: v.optional(v.number()),
});
type WorktreeEntry = v.InferOutput<typeof KnownWorktreeSchema>;
export type KnownWorktree = WorktreeEntry & { gone: 'run' | 'repository' };

/**
 * A folder for some of a run's worktrees. Inside the checkout, the user's tools would collect their
 * files, and their imports would fall back on the checkout's packages.
 */
export function worktreesFolder(
  run: Run,
  repo: string,
  label: string,
  env: NodeJS.ProcessEnv,
  chosen = readSavedSettings(run).worktree_dir,
): string {
  const root = chosen ?? join(stateFolder(env), 'worktrees');
  const words = basename(repo).match(/\w+/g) ?? [];
  return withoutLinks(join(root, [...words, label].join('-')));
}

/** The name that a worktree's folder has while it is deleted. No fork's name has a dot. */
export function pathWhileDeleting(path: string): string {
  return `${path}.deleting`;
}

export function rememberWorktree(entry: WorktreeEntry, env: NodeJS.ProcessEnv): void {
  orNull(() => mkdirSync(listPath(env), { recursive: true, mode: 0o700 }));
  const known = { ...entry, parent_inode: statIfPresent(dirname(entry.path))?.ino };
  writeDisposable(entryPath(entry.path, env), v.parse(KnownWorktreeSchema, known));
}

/**
 * Whether a worktree that git has on record is missing together with the folder that held it, as on
 * a disk that is not mounted. One that is missing from that same folder has been deleted.
 */
export function isOutOfSight(repo: string, path: string, env: NodeJS.ProcessEnv): boolean {
  if (existsSync(path)) return false;
  const known = readDisposable(entryPath(path, env), KnownWorktreeSchema);
  // The list has been deleted too, with the whole state folder.
  if (!known && isWithin(withoutLinks(stateFolder(env)), path)) return false;
  const parent = statIfPresent(dirname(path));
  // A later fork may have made the folder again, on the empty mount point.
  const isSameParent = parent !== null && parent.ino === (known?.parent_inode ?? parent.ino);
  return !isSameParent && isOnRecord(repo, path);
}

function isOnRecord(repo: string, path: string): boolean {
  const records = worktreeRecords(repo);
  return listFolder(records).some((id) => {
    const dotGit = readIfPresent(join(records, id, 'gitdir'))?.trimEnd();
    return dotGit !== undefined && resolve(records, id, dotGit) === join(path, '.git');
  });
}

export function hasKnownWorktreesIn(folder: string, env: NodeJS.ProcessEnv): boolean {
  return knownWorktrees(env).some(({ path }) => dirname(path) === folder);
}

export function forgetWorktree(path: string, env: NodeJS.ProcessEnv): void {
  removeIfPresent(entryPath(path, env));
}

/** The worktrees on this machine whose run or repository is gone. */
export function orphanedWorktrees(env: NodeJS.ProcessEnv): KnownWorktree[] {
  return knownWorktrees(env).flatMap((entry) => {
    const gone = whatIsGone(entry);
    if (gone === null) return [];
    if ([entry.path, pathWhileDeleting(entry.path)].some(existsSync)) return [{ ...entry, gone }];
    if (!isOutOfSight(entry.repo, entry.path, env)) forgetWorktree(entry.path, env);
    return [];
  });
}

function knownWorktrees(env: NodeJS.ProcessEnv): WorktreeEntry[] {
  return listFolder(listPath(env)).flatMap(
    (file) => readDisposable(join(listPath(env), file), KnownWorktreeSchema) ?? [],
  );
}

function whatIsGone({ path, repo, run, name }: WorktreeEntry): KnownWorktree['gone'] | null {
  const isRepository = ['.git', 'HEAD'].some((entry) => existsSync(join(repo, entry)));
  if (!isRepository) return 'repository';
  // A new run may have taken the place of a deleted one. One that cannot be read keeps its claim.
  const isClaimed = (by: Run) =>
    latestSpec(by, name)?.worktree?.path === path || isSlotPath(by, path);
  return (orNull(() => isClaimed(new Run(run))) ?? true) ? null : 'run';
}

function entryPath(path: string, env: NodeJS.ProcessEnv): string {
  return join(listPath(env), `${digest(path)}.json`);
}

function listPath(env: NodeJS.ProcessEnv): string {
  return join(stateFolder(env), 'known-worktrees');
}
