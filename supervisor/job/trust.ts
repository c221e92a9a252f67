// Whether the project's own agent settings apply to a job.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { DRIVERS } from '../../drivers/catalog.ts';
import {
  findSettings,
  type ProjectTrust,
  pathInProject,
  type SettingsFiles,
} from '../../drivers/core/project.ts';
import { agentEnv } from '../../drivers/installation.ts';
import { presentWorktree } from '../../registry/pool.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Worktree } from '../../registry/spec.ts';
import { digest } from '../../system/digest.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder, readIfPresent, removeIfPresent, statIfPresent } from '../../system/files.ts';
import { createRecord, readDisposable, unlessDamaged } from '../../system/records.ts';
import { Git } from '../../workspace/git.ts';
import type { Job } from './job.ts';

/** The settings as a fork that works in the checkout found them: a digest for each path. */
const SnapshotSchema = v.object({
  job: v.string(),
  cwd: v.string(),
  digests: v.record(v.string(), v.string()),
});

/** Call it before the job's agent starts: it also notes what the job could go on to change. */
export function settleTrust(job: Job, env: NodeJS.ProcessEnv): ProjectTrust {
  const { run, spec, start, driver } = job;
  const { profile } = start.lineage;
  const inCheckout = changedInCheckout(run);
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  if (isWork && !spec.worktree && !spec.settings.read_only) saveSnapshot(job, inCheckout);

  const { project } = driver;
  const at = { env: agentEnv(profile, env), cwd: profile.cwd };
  const isGiven = spec.settings.trust_project === true || project?.isTrusted(at) === true;
  if (!project || !isGiven) return { isGiven, changedByFork: [] };
  const changed = [
    ...findSettings(project, profile.cwd)
      .filter((path) => inCheckout.includes(path))
      .map((path) => pathInProject(profile.cwd, path)),
    ...(spec.worktree
      ? changedInWorktree(project, presentWorktree(job.run, spec.name, spec.worktree), env)
      : []),
  ];
  return { isGiven, changedByFork: [...new Set(changed)] };
}

/** Those that are neither as in the checkout, nor as in the last commit that the two share. */
function changedInWorktree(files: SettingsFiles, worktree: Worktree, env: NodeJS.ProcessEnv) {
  const { path, repo, branch, subfolder } = worktree;
  // Not in the worktree, whose `.git` file the fork can point at a config that names programs.
  const git = new Git(repo, env);
  const tip = `refs/heads/${branch}`;
  const committed = git.ask('diff-tree', '-rz', '--name-only', '--merge-base', 'HEAD', tip) ?? '';
  const names = [
    ...committed.split('\0').filter((name) => files.pattern.test(name)),
    ...findSettings(files, join(path, subfolder)).map((file) => pathInProject(path, file)),
  ];
  const suspects = names.filter((name) => textOf(join(path, name)) !== textOf(join(repo, name)));
  const shared = suspects.length > 0 ? git.ask('merge-base', 'HEAD', tip) : null;
  return suspects.filter((name) => {
    const original = shared && git.ask('cat-file', 'blob', `${shared}:${name}`);
    return textOf(join(path, name)) !== normalized(original);
  });
}

/**
 * Those that changed while a fork worked in the checkout, and have not been saved since. A
 * snapshot is dropped once its job has ended and left none.
 */
function changedInCheckout(run: Run): string[] {
  return listFolder(snapshotFolder(run)).flatMap((name) => {
    const file = join(snapshotFolder(run), name);
    const snapshot = readDisposable(file, SnapshotSchema);
    if (!snapshot) return [];
    const result = unlessDamaged(() => readResult(run, snapshot.job));
    const endedAt = result ? Date.parse(result.ended_at) : Number.POSITIVE_INFINITY;
    const changed = Object.entries(digestsIn(snapshot.cwd))
      .filter(([path, now]) => now !== snapshot.digests[path])
      // Unlike the time of modification, a program cannot set this one.
      .filter(([path]) => (statIfPresent(path)?.ctimeMs ?? 0) <= endedAt);
    if (result && changed.length === 0) removeIfPresent(file);
    return changed.map(([path]) => path);
  });
}

/** Without what other forks changed, so that this one cannot accept it by saving it again. */
function saveSnapshot({ run, id, start }: Job, changed: string[]): void {
  const accepted = Object.entries(digestsIn(start.cwd)).filter(([path]) => !changed.includes(path));
  mkdirSync(snapshotFolder(run), { recursive: true });
  const snapshot = { job: id, cwd: start.cwd, digests: Object.fromEntries(accepted) };
  createRecord(join(snapshotFolder(run), `${id}.json`), snapshot);
}

function snapshotFolder(run: Run): string {
  return run.indexPath('agent-settings');
}

/** For every agent, since a fork of one can write the settings of another. */
function digestsIn(cwd: string): Record<string, string> {
  const paths = DRIVERS.flatMap(({ project }) => (project ? findSettings(project, cwd) : []));
  return Object.fromEntries(paths.map((path) => [path, digest(textOf(path))]));
}

function textOf(path: string): string {
  return normalized(orNull(() => (statIfPresent(path)?.isFile() ? readIfPresent(path) : null)));
}

/** Git may change line endings on checkout. */
function normalized(text: string | null): string {
  return (text ?? '').replaceAll('\r\n', '\n').trimEnd();
}
