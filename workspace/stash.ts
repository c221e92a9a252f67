// All worktrees of a repository share one stash, so a fork's `git stash pop` would take the user's entry.
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { commonGitFolder } from '../registry/checkout.ts';
import { findOnPath } from '../system/programs/resolve.ts';
import { shellQuoted } from '../system/shell-quote.ts';
import type { Git } from './git.ts';

const REFUSAL =
  "git stash is off in a fork, because every worktree shares the user's stash. " +
  'Copy the files aside, or use git diff and git apply.';

/**
 * Puts a `git` first on PATH that leaves this worktree's stash alone, and passes on all else. Unlike a
 * permission rule, it also covers scripts and `sh -c`.
 */
export function withStashGuard(
  env: NodeJS.ProcessEnv,
  worktree: string,
  folder: string,
): NodeJS.ProcessEnv {
  const git = findOnPath('git', env);
  if (git === null || process.platform === 'win32' || folder.includes(delimiter)) return env;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'git'), guardScript(git, commonGitFolder(worktree)), { mode: 0o755 });
  return { ...env, PATH: [folder, env.PATH].join(delimiter) };
}

function guardScript(git: string, gitFolder: string): string {
  return `#!/bin/sh
git=${shellQuoted(git)}

changes_our_stash() {
  folder=.
  while [ $# -gt 1 ]; do
    case $1 in
      -C) case $2 in /*) folder=$2 ;; *) folder=$folder/$2 ;; esac; shift 2 ;;
      -c) shift 2 ;;
      -*) shift ;;
      *) break ;;
    esac
  done
  [ "$1" = stash ] || return 1
  case $2 in list | show | create | -h | --help) return 1 ;; esac
  (cd "$folder" && [ "$("$git" rev-parse --git-common-dir)" -ef ${shellQuoted(gitFolder)} ]) 2>/dev/null
}

if changes_our_stash "$@"; then
  echo ${shellQuoted(REFUSAL)} >&2
  exit 1
fi
exec "$git" "$@"
`;
}

/** The commits of the stash's entries. */
export async function stashEntries(repo: Git): Promise<string[]> {
  const { stdout } = await repo.try('rev-list', '--walk-reflogs', 'refs/stash', '--');
  return stdout.split('\n').filter(Boolean);
}
