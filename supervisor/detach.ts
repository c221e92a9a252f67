import { parse } from 'node:path';
import { rememberRun } from '../registry/known-runs.ts';
import { type LockedRun, withLock } from '../registry/lock.ts';
import { isStopped, ownerCheck, ownerName } from '../registry/owners.ts';
import type { Run } from '../registry/run.ts';
import { changeSign, createSign, listSigns } from '../registry/signs.ts';
import { packagePath } from '../system/package.ts';
import { platform } from '../system/processes/current.ts';
import type { Program } from '../system/processes/platform.ts';
import { environmentHash, supervisorVariables } from './environment.ts';

/** A supervisor mostly waits. A flag of V8's own would void the code cache of Node's modules. */
const LEAN_NODE = ['--v8-pool-size=1'];

/**
 * The supervisor for jobs of this environment, as an owner: a live one, or else a new one. Give it
 * its jobs before releasing the lock. A new one waits for the lock first, and an old one takes the
 * lock to close its sign and then looks for jobs once more, so neither misses them.
 */
export function supervisorFor(run: LockedRun, env: NodeJS.ProcessEnv): string {
  const environment = environmentHash(run, env);
  const isAlive = ownerCheck(run);
  const shared = listSigns(run)
    .filter((sign) => sign.isOpen && sign.environment === environment)
    .find(({ owner }) => isAlive(owner) && !isStopped(owner));
  rememberRun(run, env);
  if (shared) return shared.owner;

  // It holds the variables in memory, so that no secret is stored.
  const program = nodeProgram('bin/supervisor.cjs', run.dir);
  const owner = ownerName(platform.detach(program, neutralFolder(run), supervisorVariables(env)));
  createSign(run, { owner, environment, keeper: null, isOpen: true });
  return owner;
}

/** Has the run's supervisors leave as soon as they have no work, and not wait for more. */
export async function dismissSupervisors(run: Run): Promise<void> {
  if (!listSigns(run).some(({ isOpen }) => isOpen)) return;
  await withLock(run, (locked) => {
    for (const { owner } of listSigns(locked)) changeSign(locked, owner, { isOpen: false });
  });
}

export function nodeProgram(script: string, ...args: string[]): Program {
  return { file: process.execPath, args: [...LEAN_NODE, packagePath(script), ...args] };
}

/** In the root, a process keeps no folder of the user's from being deleted or unmounted. */
export function neutralFolder(run: Run): string {
  return parse(run.dir).root;
}
