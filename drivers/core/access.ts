import { isWithin } from '../../registry/checkout.ts';
import type { JobSettings } from '../../registry/settings.ts';
import type { Worktree } from '../../registry/spec.ts';
import type { Program } from '../../system/processes/platform.ts';
import { isDistinctive } from '../../system/secret-text.ts';
import { secretVariableNames } from '../../system/secret-variables.ts';

/** No job may run these git commands. */
export const FORBIDDEN_GIT = ['push', 'rebase', 'reset', 'clean', 'stash'];

/** What a job may read, write and run, in no agent's terms. Each driver translates it. */
export interface Access {
  /** Folders to read besides the one that it works in. */
  readable: string[];
  /** The folder that it may change. Null if there is none. */
  folder: string | null;
  /** The one file outside that folder which it may write. */
  note: string | null;
  /** Folders that stay unchanged but for the two above, wherever they lie. */
  guarded: string[];
  /** The run's own records. */
  records: string[];
  /** The worktree that it may commit in. */
  commitsIn: Worktree | null;
  /** Commands that it may run: exactly so, or with any arguments. */
  commands: { exact: string[]; prefixes: string[] };
  forbiddenGit: string[];
  /** In the user's checkout: a file that changed after this time must be read before it is rewritten. */
  knownAsOfMs?: number;
  /** Variables that its commands get although they are secret. */
  passedVariables: string[];
  /** With this it may run any command, within these further limits. */
  sandbox: Sandbox | null;
}

export interface Sandbox {
  /** Git's own files, whose hooks and settings name programs that run outside. */
  gitPaths: string[];
  secretPaths: string[];
  /** Folders to write besides the job's own: the tools' caches, and those that the user named. */
  writable: string[];
  hosts: string[];
  /** For its commands alone. They name files that it can change, which the agent must not load. */
  variables: Record<string, string>;
}

/**
 * For Anthropic's sandbox, where a denial would overrule an --allow-write for a folder inside it.
 * The rest of such a folder stays read-only, as all is that was not allowed.
 */
export function guardsBeside({ writable }: Sandbox, guarded: string[]): string[] {
  return guarded.filter((folder) => !writable.some((allowed) => isWithin(folder, allowed)));
}

export interface SandboxSupport {
  /** Programs that all succeed where the sandbox works. Null on a system where there is none. */
  probes(binary: string, system: NodeJS.Platform): Program[] | null;
  installHint: string;
  /** How to go on where it has no sandbox, if leaving out `--sandbox` is not enough. */
  alternative?: string;
  /** Whether it runs a job with these settings in its sandbox without being asked. */
  isDefault?(settings: JobSettings): boolean;
  /** Whether nothing else would limit such a job, so that it is refused where there is no sandbox. */
  isRequired?(settings: JobSettings): boolean;
}

/**
 * The variables that a job's commands do not get: the agent's key under any name, and in a sandbox
 * every secret.
 * @param keyVariables Where the agent looks for its key.
 */
export function withheldVariables(
  { sandbox, passedVariables }: Pick<Access, 'sandbox' | 'passedVariables'>,
  env: NodeJS.ProcessEnv,
  keyVariables: string[],
): string[] {
  const keys = keyVariables.flatMap((name) => env[name] ?? []).filter(isDistinctive);
  const secrets = sandbox ? secretVariableNames(env) : [];
  const isSecret = (name: string, value: string) =>
    keyVariables.includes(name) ||
    secrets.includes(name) ||
    keys.some((key) => value.includes(key));
  const withheld = Object.entries(env)
    .filter(([name, value]) => value && isSecret(name, value) && !passedVariables.includes(name))
    .map(([name]) => name);
  // Git refuses to run if one of the settings that this variable counts is missing.
  const breaksGit = withheld.some((name) => /^GIT_CONFIG_(KEY|VALUE)_/.test(name));
  return breaksGit ? [...withheld, 'GIT_CONFIG_COUNT'] : withheld;
}
