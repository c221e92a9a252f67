// Where worktrees lie, and the user's list of them, which outlives any run or repository.
import { existsSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as v from 'valibot';
import { digest } from '../system/digest.ts';
import { orNull } from '../system/errors.ts';
import { listFolder, removeIfPresent } from '../system/files.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import { withoutLinks } from './checkout.ts';
import { stateFolder } from './known-runs.ts';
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
  writeDisposable(entryPath(entry.path, env), v.parse(KnownWorktreeSchema, entry));
}

export function forgetWorktree(path: string, env: NodeJS.ProcessEnv): void {
  removeIfPresent(entryPath(path, env));
}

/** The worktrees on this machine whose run or repository is gone. */
export function orphanedWorktrees(env: NodeJS.ProcessEnv): KnownWorktree[] {
  const entries = listFolder(listPath(env)).flatMap(
    (file) => readDisposable(join(listPath(env), file), KnownWorktreeSchema) ?? [],
  );
  return entries.flatMap((entry) => {
    const gone = whatIsGone(entry);
    if (gone === null) return [];
    if ([entry.path, pathWhileDeleting(entry.path)].some(existsSync)) return [{ ...entry, gone }];
    forgetWorktree(entry.path, env);
    return [];
  });
}

function whatIsGone({ path, repo, run, name }: WorktreeEntry): KnownWorktree['gone'] | null {
  const isRepository = ['.git', 'HEAD'].some((entry) => existsSync(join(repo, entry)));
  if (!isRepository) return 'repository';
  // A new run may have taken the place of a deleted one. One that cannot be read keeps its claim.
  const isClaimed = orNull(() => latestSpec(new Run(run), name)?.worktree?.path === path) ?? true;
  return isClaimed ? null : 'run';
}

function entryPath(path: string, env: NodeJS.ProcessEnv): string {
  return join(listPath(env), `${digest(path)}.json`);
}

function listPath(env: NodeJS.ProcessEnv): string {
  return join(stateFolder(env), 'known-worktrees');
}
