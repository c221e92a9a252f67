import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import * as v from 'valibot';
import { digest } from '../system/digest.ts';
import { orNull } from '../system/errors.ts';
import { listFolder, removeIfPresent } from '../system/files.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import { readOrigin } from './origin.ts';
import { Run } from './run.ts';

const KnownRunSchema = v.object({
  dir: v.string(),
  /** From the run's origin. Releases up to 0.2 had none. */
  id: v.optional(v.string()),
});

/** Notes a run in the user's own list, so that `--everywhere` finds it from any folder. */
export function rememberRun(run: Run, env: NodeJS.ProcessEnv): void {
  const id = readOrigin(run.dir)?.id;
  const known = readKnownRun(run.dir, env);
  if (known && known.id === id) return;
  orNull(() => mkdirSync(listPath(env), { recursive: true, mode: 0o700 }));
  writeDisposable(entryPath(run.dir, env), { dir: run.dir, id });
}

/** The run that was last used at this place, even if it is there no more. */
export function readKnownRun(dir: string, env: NodeJS.ProcessEnv) {
  return readDisposable(entryPath(dir, env), KnownRunSchema);
}

export function forgetRun(run: Run, env: NodeJS.ProcessEnv): void {
  removeIfPresent(entryPath(run.dir, env));
}

export function knownRuns(env: NodeJS.ProcessEnv): Run[] {
  return listFolder(listPath(env))
    .flatMap((file) => readDisposable(join(listPath(env), file), KnownRunSchema) ?? [])
    .filter(({ dir }) => existsSync(dir))
    .map(({ dir }) => new Run(dir));
}

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();
}

/** Where forks keeps what belongs to the user and to no one checkout. */
export function stateFolder(env: NodeJS.ProcessEnv): string {
  const given = env.XDG_STATE_HOME;
  const state = given && isAbsolute(given) ? given : join(homeFolder(env), '.local', 'state');
  return join(state, 'agent-forks');
}

function entryPath(dir: string, env: NodeJS.ProcessEnv): string {
  return join(listPath(env), `${digest(dir)}.json`);
}

function listPath(env: NodeJS.ProcessEnv): string {
  return join(stateFolder(env), 'runs');
}
