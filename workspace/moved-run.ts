// Brings a run's records, and the links between its worktrees and their repository, up to date.
import { existsSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { readBases } from '../registry/bases.ts';
import {
  gitFolder,
  isWithin,
  isWorktreeOfAnother,
  mainCheckoutTop,
  worktreeRecords,
} from '../registry/checkout.ts';
import type { LockedRun } from '../registry/lock.ts';
import { nameOf } from '../registry/names.ts';
import { presentWorktree } from '../registry/pool.ts';
import { type Move, relocateRecords } from '../registry/relocate.ts';
import type { Run } from '../registry/run.ts';
import { latestSpec, type Worktree } from '../registry/spec.ts';
import { withAncestors } from '../registry/whereabouts.ts';
import { rememberWorktree } from '../registry/worktree-places.ts';
import { listFolder, replaceDurably, statIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { Git } from './git.ts';

/** It can be repeated. */
export function followMoves(run: LockedRun, moves: Move[], env: NodeJS.ProcessEnv): void {
  relocateRecords(run, moves);
  for (const worktree of worktreesOf(run)) {
    if (!statIfPresent(join(worktree.path, '.git'))?.isFile()) continue;
    if (isWorktreeOfAnother(worktree.repo, worktree.path)) continue;
    relink(worktree);
    rememberWorktree({ ...worktree, run: run.dir }, env);
  }
}

/** For a run that lies outside its repository: the moves that would lead to the caller's. */
export function movesOfRepository(run: Run, cwd: string, env: NodeJS.ProcessEnv): Move[] {
  const to = mainCheckoutTop(cwd);
  if (to === null) return [];
  const repos = worktreesOf(run).map(({ repo }) => repo);
  return readBases(run).flatMap(({ profile, commit }) => {
    if (commit === null || existsSync(profile.cwd)) return [];
    if (new Git(to, env).ask('cat-file', '-t', commit) !== 'commit') return [];
    const fits = (top: string) =>
      !existsSync(top) && existsSync(join(to, relative(top, profile.cwd)));
    const recorded = repos.filter((repo) => isWithin(repo, profile.cwd));
    const from = [...recorded, ...withAncestors(profile.cwd).toReversed()].find(fits);
    return from === undefined ? [] : [{ from, to }];
  });
}

function worktreesOf(run: Run): (Worktree & { name: string })[] {
  return [...new Set(listFolder(run.path('jobs')).map(nameOf))].flatMap((name) => {
    const spec = unlessDamaged(() => latestSpec(run, name));
    return spec?.worktree
      ? [{ ...presentWorktree(run, spec.name, spec.worktree), name: spec.name }]
      : [];
  });
}

/** `git worktree repair` would also take the user's own worktrees, even from another repository. */
function relink({ path, repo }: Worktree): void {
  const record = join(worktreeRecords(repo), basename(gitFolder(path)));
  if (!existsSync(record)) return;
  const forGit = (target: string) => target.replaceAll(sep, '/');
  replaceDurably(join(record, 'gitdir'), `${forGit(join(path, '.git'))}\n`);
  replaceDurably(join(path, '.git'), `gitdir: ${forGit(record)}\n`);
}
