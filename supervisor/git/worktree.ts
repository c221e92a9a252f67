import { existsSync } from 'node:fs';
import type { Run } from '../../registry/run.ts';
import type { Spec, Worktree } from '../../registry/spec.ts';
import { Git } from './git.ts';

/** Makes the fork's worktree unless it is there, and returns whether it did. It can be repeated. */
export async function prepareWorktree(
  _run: Run,
  _spec: Spec,
  worktree: Worktree,
  env: NodeJS.ProcessEnv,
): Promise<boolean> {
  if (existsSync(worktree.path)) return false;
  await new Git(worktree.repo, env).run(
    'worktree',
    'add',
    '-b',
    worktree.branch,
    worktree.path,
    worktree.from,
  );
  return true;
}

export async function commitLeftovers(
  _run: Run,
  spec: Spec,
  worktree: Worktree,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const git = new Git(worktree.path, env);
  if ((await git.run('status', '--porcelain')) === '') return;
  await git.run('add', '--all');
  await git.run('commit', '--no-verify', '--message', `Work of ${spec.job}`);
}

export async function describeWork(
  _run: Run,
  _spec: Spec,
  worktree: Worktree,
  env: NodeJS.ProcessEnv,
): Promise<{ files: string[]; warnings: string[] }> {
  const names = await new Git(worktree.repo, env).run(
    'diff',
    '--name-only',
    '-z',
    worktree.from,
    worktree.branch,
    '--',
  );
  const files = names.split('\0').filter(Boolean);
  return { files, warnings: files.length === 0 ? ['It changed no file.'] : [] };
}
