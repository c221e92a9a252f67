import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { orNull } from '../../system/errors.ts';
import type { Git } from '../git.ts';

const COMMIT_HOOKS = [
  'pre-commit',
  'pre-merge-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
  'post-merge',
];

/** The hooks that the user's own commit or merge would run, and that ours never do. */
export function commitHooks(repo: Git): string[] {
  const folder = repo.ask('rev-parse', '--git-path', 'hooks');
  if (folder === null) return [];
  const isExecutable = (path: string) => orNull(() => accessSync(path, constants.X_OK)) !== null;
  return COMMIT_HOOKS.filter((hook) => isExecutable(resolve(repo.cwd, folder, hook)));
}
