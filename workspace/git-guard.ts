// Refuses the git commands by which a fork would take the user's uncommitted work.
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { checkoutTop, commonGitFolder } from '../registry/checkout.ts';
import { findOnPath } from '../system/programs/resolve.ts';
import { shellQuoted } from '../system/shell-quote.ts';

const STASH_REFUSAL =
  "git stash is off in a fork, because every worktree shares the user's stash. " +
  'Copy the files aside, or use git diff and git apply.';
const DISCARD_REFUSAL =
  "This git command is off here, because the checkout has other people's uncommitted work. " +
  'Undo your own changes file by file.';

/**
 * Puts a `git` first on PATH that leaves the stash alone, and in the user's checkout also their
 * files. Unlike a permission rule, it covers scripts and `sh -c`, on every agent.
 * @param folder Where that program is put.
 */
export function withGitGuard(
  env: NodeJS.ProcessEnv,
  place: { cwd: string; isUsersCheckout: boolean },
  folder: string,
): NodeJS.ProcessEnv {
  const git = findOnPath('git', env);
  const top = checkoutTop(place.cwd);
  if (!git || !top || process.platform === 'win32' || folder.includes(delimiter)) return env;
  mkdirSync(folder, { recursive: true });
  const script = guardScript(git, commonGitFolder(top), place.isUsersCheckout);
  writeFileSync(join(folder, 'git'), script, { mode: 0o755 });
  return { ...env, PATH: [folder, env.PATH].join(delimiter) };
}

function guardScript(git: string, gitFolder: string, isUsersCheckout: boolean): string {
  return `#!/bin/sh
git=${shellQuoted(git)}

discards_files() {
  case $1 in
    clean) case " $* " in *' -n'* | *' --dry-run '*) return 1 ;; esac ;;
    reset) case " $* " in *' --hard '*) ;; *) return 1 ;; esac ;;
    checkout | restore | switch)
      for word; do
        case $word in . | ./ | .. | :/ | '*' | -f | --force | --discard-changes) return 0 ;; esac
      done
      return 1 ;;
    *) return 1 ;;
  esac
}

is_refused() {
  folder=.
  while [ $# -gt 1 ]; do
    case $1 in
      -C) case $2 in /*) folder=$2 ;; *) folder=$folder/$2 ;; esac; shift 2 ;;
      -c) shift 2 ;;
      -*) shift ;;
      *) break ;;
    esac
  done
  if [ "$1" = stash ]; then
    case $2 in list | show | create | -h | --help) return 1 ;; esac
    refusal=${shellQuoted(STASH_REFUSAL)}
  elif ${isUsersCheckout} && discards_files "$@"; then
    refusal=${shellQuoted(DISCARD_REFUSAL)}
  else
    return 1
  fi
  (cd "$folder" && [ "$("$git" rev-parse --git-common-dir)" -ef ${shellQuoted(gitFolder)} ]) 2>/dev/null
}

if is_refused "$@"; then
  echo "$refusal" >&2
  exit 1
fi
exec "$git" "$@"
`;
}
