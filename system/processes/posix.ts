// What Linux and the other POSIX systems share.

import { spawnSync } from 'node:child_process';
import { orNull } from '../errors.ts';
import {
  type Identity,
  isSameProcess,
  isSignallable,
  type Program,
  type Signal,
} from './platform.ts';

const SH = '/bin/sh';

/** A pattern for the variables that a shell sets even after `env -i`. */
export const SHELLS_OWN_VARIABLE = '(?:PWD|OLDPWD|SHLVL|_)=';

/** The inner shell becomes the program, so that the pid on file is the program's own. */
const RUN_AND_RECORD = `
read -r go || exit
${SH} -c 'echo $$ > "$0.pid"; exec "$@" >> "$0.out" 2>> "$0.err"' "$0" "$@"
echo $? > "$0.exit"`;

/** @param preparation Shell code that runs first. */
export function wrapInShell({ file, args }: Program, stem: string, preparation = ''): Program {
  return { file: SH, args: ['-c', preparation + RUN_AND_RECORD, stem, file, ...args] };
}

export function shell(command: string, keepsStreamsApart = false): Program {
  return { file: SH, args: ['-c', keepsStreamsApart ? command : `exec 2>&1\n${command}`] };
}

export function afterInputEnds({ file, args }: Program): Program {
  return { file: SH, args: ['-c', 'read -r _; exec "$0" "$@" < /dev/null', file, ...args] };
}

/**
 * A merely detached child still dies in a tree kill of its parent. A grandchild of init does not.
 *
 * @param preparation Shell code that runs first.
 */
export function detach(
  { file, args }: Program,
  cwd: string,
  env: NodeJS.ProcessEnv,
  preparation = '',
): number {
  const script = `${preparation}\n"$0" "$@" < /dev/null > /dev/null 2>&1 & echo $!`;
  // Node documents `detached` only for spawn, but spawnSync passes it on too.
  const options = { cwd, env, detached: true, encoding: 'utf8' } as const;
  const { stdout, stderr, error } = spawnSync(SH, ['-c', script, file, ...args], options);
  const pid = Number.parseInt(stdout ?? '', 10);
  if (Number.isNaN(pid)) throw error ?? new Error(`Could not start ${file}: ${stderr}`);
  return pid;
}

/** @param holderOf Who has a pid just now. */
export function signalIfSame(
  targets: Identity[],
  signal: Signal,
  holderOf: (pid: number) => Identity | null | undefined,
): void {
  for (const target of targets) {
    if (!isSignallable(target.pid) || !isSameProcess(target, holderOf(target.pid))) continue;
    // It may exit at any moment, or belong to another user. The next scan shows which.
    orNull(() => process.kill(target.pid, signal));
  }
}
