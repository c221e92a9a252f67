// What jobs inherit from their supervisor, and so what launchers must have in common to share one.

import type { Run } from '../registry/run.ts';
import { SIGN_PREFIX } from '../registry/version-1.ts';
import { digest } from '../system/digest.ts';
import { packagePath } from '../system/package.ts';
import { platform } from '../system/processes/current.ts';
import { TAG_VARIABLE } from '../system/processes/platform.ts';

/** Set by bin/bundle.cjs. It changes with every installation. */
declare const SOURCE_STAMP: number | undefined;

/** A shell changes these by itself from one command to the next. */
const SHELL_VARIABLES = ['_', 'SHLVL', 'PWD', 'OLDPWD'];

/** The variables that travel with a job, because its supervisor does not have them. */
export function shellVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    SHELL_VARIABLES.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])),
  );
}

/** With the tag of a step that launched it, a supervisor would be swept along with that step. */
export function supervisorVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isKept = (name: string) => name !== TAG_VARIABLE && !SHELL_VARIABLES.includes(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => isKept(name)));
}

/** Equal for two launchers only if it makes no difference to a job whose supervisor runs it. */
export function environmentHash(run: Run, env: NodeJS.ProcessEnv): string {
  const variables = Object.entries(supervisorVariables(env))
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
    .sort();
  const stamp = typeof SOURCE_STAMP === 'number' ? SOURCE_STAMP : null;
  const installation = [process.execPath, process.version, packagePath(''), stamp];
  const parts = [run.dir, variables, installation, platform.scope(), platform.inheritance()];
  return SIGN_PREFIX + digest(JSON.stringify(parts), 32);
}
