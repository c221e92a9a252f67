// Claude Code judges the paths that a command is given, but not those in options such as
// `git commit -F`. No permission rule can tell that option from a message, or knows all its
// spellings. So a script of the program's name comes first on PATH, and looks at the arguments.

import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { orNull } from '../../system/errors.ts';
import { shellQuoted } from '../../system/shell-quote.ts';
import type { Call } from '../core/driver.ts';

const GUARDED_PROGRAMS = ['git', 'touch'];

/** `command -p` does not search PATH, and Claude Code allows it before any allowed command. */
const BYPASS = 'Bash(command -p*)';
/** For a shell that cannot run the guard. forks commits what such a job leaves. */
const UNGUARDED = ['git commit:*', 'git *--pathspec-fr*', 'git *--ignore-revs*'];

export interface OptionGuard {
  /** To be put first on PATH. */
  folder: string | null;
  denials: string[];
}

/** @param deniesReading Whether an ignored file may be one that the job must not read. */
export function writeOptionGuard(call: Call, deniesReading: boolean): OptionGuard {
  if (mayRunAnything(call)) return { folder: null, denials: [] };
  const deniedIn = (shell: string) => UNGUARDED.map((command) => `${shell}(${command})`);
  const inPowerShell = process.platform === 'win32' ? deniedIn('PowerShell') : [];
  const folder = join(call.jobDir, 'option-guard');
  // PATH has no way to escape its separator.
  if (folder.includes(delimiter)) {
    return { folder: null, denials: [...deniedIn('Bash'), ...inPowerShell] };
  }

  mkdirSync(folder, { recursive: true });
  for (const program of GUARDED_PROGRAMS) {
    const script = guardScript(call, program, deniesReading);
    writeFileSync(join(folder, program), script, { mode: 0o755 });
  }
  return { folder, denials: [BYPASS, ...inPowerShell] };
}

/** Such a job could as well run `cat`. A sandbox limits what it reads by itself. */
function mayRunAnything({ access, settings }: Call): boolean {
  return (
    access.sandbox !== null ||
    settings.permission_mode === 'bypassPermissions' ||
    settings.allowed_tools.includes('Bash')
  );
}

function guardScript({ cwd, access }: Call, program: string, deniesReading: boolean): string {
  const within = (folders: string[]) =>
    folders.map((path) => `${shellQuoted(orNull(() => realpathSync(path)) ?? path)}/*`).join(' | ');
  return `#!/bin/sh
program=${program}
denies_reading=${deniesReading}

# Succeeds if the word $1 is one of the options, and sets $value. $2 is the next word.
# $3: how the long options begin, as far as they cannot be abbreviated.
# $4: the short options. $5: the other short options that take the rest of a word as their value.
is_option() {
  for start in $3; do
    case $1 in
      "$start"*=*) value=\${1#*=}; return 0 ;;
      "$start"*) value=$2; return 0 ;;
    esac
  done
  [ -n "$4" ] || return 1
  case $1 in -*[$4]*) ;; *) return 1 ;; esac
  case \${1%%[$4]*} in -*[-\\ $5]*) return 1 ;; esac
  value=\${1#*[$4]}
  value=\${value:-$2}
}

names_file() {
  is_option "$@" && [ "$value" != - ] && [ "$value" != /dev/stdin ]
}

# A project's tests may use any option in repositories that they make in the temporary folder.
is_in_scratch_folder() {
  case $(pwd -P)/ in
    ${within([cwd, ...access.readable])}) return 1 ;;
    ${within([tmpdir(), '/tmp'])}) return 0 ;;
    *) return 1 ;;
  esac
}

refuse() {
  echo "$1" >&2
  exit 1
}

check() {
  verb=$program
  if [ "$program" = git ]; then
    while [ $# -gt 1 ]; do
      case $1 in
        -C) cd "$2" 2>/dev/null; shift 2 ;;
        -c) shift 2 ;;
        -*) shift ;;
        *) break ;;
      esac
    done
    verb=$1
  fi
  is_in_scratch_folder && return 0

  # Every word is looked at, even after \`--\`, which may itself be the value of an option.
  while [ $# -gt 0 ]; do
    case $verb in
      commit) names_file "$1" "$2" '--fil --te --pathspec-fr' Ft mcCuS ;;
      add | rm | restore) names_file "$1" "$2" --pathspec-fr ;;
      blame | annotate) names_file "$1" "$2" --ignore-revs ;;
      touch) names_file "$1" "$2" --r r dt ;;
      *) return 0 ;;
    esac && refuse "In a fork, $1 cannot name a file. Give the option /dev/stdin, and add < FILE."
    if [ "$verb" = add ] && $denies_reading && is_option "$1" "$2" --f f; then
      refuse 'In this fork, git cannot add ignored files, since some files may not be read.'
    fi
    shift
  done
}

(check "$@") || exit 1

# Takes this script's folder out of PATH, to find the program itself.
PATH=:$PATH:
folder=\${0%/*}
while case $PATH in *:"$folder":*) true ;; *) false ;; esac; do
  PATH=\${PATH%%:"$folder":*}:\${PATH#*:"$folder":}
done
PATH=\${PATH#:}
PATH=\${PATH%:}
exec "$program" "$@"
`;
}
