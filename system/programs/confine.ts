// Runs a shell command in a sandbox, without an agent. confine-main.ts is the program that does it.
import { delimiter, isAbsolute, sep } from 'node:path';
import * as v from 'valibot';
import { packagePath } from '../package.ts';
import type { Program } from '../processes/platform.ts';

/** All paths are absolute. What is not named here can be read, and not written or reached. */
const LimitsSchema = v.object({
  /** Its standard error does not join its standard output. */
  keepsStreamsApart: v.optional(v.boolean()),
  /** Besides a temporary folder, which is the command's own and goes when it ends. */
  writable: v.array(v.string()),
  /** Paths that stay unchanged although they lie in a writable folder. */
  readOnly: v.array(v.string()),
  hidden: v.array(v.string()),
  /** Paths that can be read although they lie in a hidden folder. */
  readable: v.array(v.string()),
  hosts: v.array(v.string()),
  /** Variables that are set only inside, so they may name files that the command can change. */
  variables: v.record(v.string(), v.string()),
});
export type Limits = v.InferOutput<typeof LimitsSchema>;

export const ConfinementSchema = v.object({ cwd: v.string(), ...LimitsSchema.entries });
export type Confinement = v.InferOutput<typeof ConfinementSchema>;

/** Through these, the programs that start the sandbox could load code from the command's folder. */
const LOADS_CODE = /^(PATH|NODE_OPTIONS|NODE_PATH|BASH_ENV|ENV|LD_\w+|DYLD_\w+)$/;

export const CONFINEMENT_INSTALL_HINT =
  'Install bubblewrap and socat, as with `apt-get install bubblewrap socat`, and allow user namespaces.';

/** Programs that all succeed where commands can be confined. Null on a system where they cannot. */
export function confinementProbes(system: NodeJS.Platform): Program[] | null {
  if (system === 'darwin') return [];
  if (system !== 'linux') return null;
  const namespaces = ['--unshare-net', '--unshare-pid', '--proc', '/proc'];
  return [
    { file: 'bwrap', args: ['--ro-bind', '/', '/', ...namespaces, 'true'] },
    { file: 'socat', args: ['-V'] },
  ];
}

/**
 * The command is the program's last argument. As with `platform.shell`, its errors go to standard
 * output. If the sandbox cannot start, the program fails and the command does not run.
 * @param env The command gets all of it, so take the secrets out first.
 */
export function confinedShell(
  command: string,
  cwd: string,
  env: NodeJS.ProcessEnv,
  limits: Limits,
): { program: Program; env: NodeJS.ProcessEnv } {
  const entries = Object.entries(env).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  const inside = Object.fromEntries(entries.filter(([name]) => LOADS_CODE.test(name)));
  const outside = Object.fromEntries(entries.filter(([name]) => !LOADS_CODE.test(name)));
  const confinement: Confinement = {
    ...limits,
    cwd,
    variables: { ...inside, ...limits.variables },
  };
  const args = [packagePath('bin/confine.cjs'), JSON.stringify(confinement), command];
  return {
    program: { file: process.execPath, args },
    env: { ...outside, PATH: searchPathWithout(limits.writable, env.PATH ?? '/usr/bin:/bin') },
  };
}

function searchPathWithout(folders: string[], searchPath: string): string {
  const isLeftOut = (entry: string) =>
    !isAbsolute(entry) || folders.some((folder) => `${entry}${sep}`.startsWith(`${folder}${sep}`));
  return searchPath
    .split(delimiter)
    .filter((entry) => !isLeftOut(entry))
    .join(delimiter);
}
