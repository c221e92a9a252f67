import { parse } from 'node:path';
import { rememberRun } from '../registry/known-runs.ts';
import type { LockedRun } from '../registry/lock.ts';
import { ownerName } from '../registry/owners.ts';
import { orNull } from '../system/errors.ts';
import { touch } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { platform } from '../system/processes/current.ts';

/** A supervisor mostly waits. A flag of V8's own would void the code cache of Node's modules. */
const LEAN_NODE = ['--v8-pool-size=1'];

/**
 * Starts a supervisor, and returns its name as an owner. It holds `env` in memory, so that no
 * secret is stored. Give it its jobs before releasing the lock, which is
 * the first thing that it waits for.
 */
export function launchSupervisor(run: LockedRun, env: NodeJS.ProcessEnv): string {
  const program = {
    file: process.execPath,
    args: [...LEAN_NODE, packagePath('bin/supervisor.cjs'), run.dir],
  };
  // In the root, it keeps no folder of the user's from being deleted or unmounted.
  const owner = ownerName(platform.detach(program, parse(run.dir).root, env));
  orNull(() => touch(run.indexPath('supervisors', owner)));
  rememberRun(run, env);
  return owner;
}
