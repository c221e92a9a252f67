import type { JobSettings } from '../../registry/settings.ts';
import type { Worktree } from '../../registry/spec.ts';
import type { Program } from '../../system/processes/platform.ts';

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
  /** With this it may run any command, within these further limits. */
  sandbox: Sandbox | null;
}

export interface Sandbox {
  /** Git's own files, whose hooks and settings name programs that run outside. */
  gitPaths: string[];
  secretPaths: string[];
  secretVariables: string[];
  hosts: string[];
}

export interface SandboxSupport {
  /** Programs that all succeed where the sandbox works. Null on a system where there is none. */
  probes(binary: string, system: NodeJS.Platform): Program[] | null;
  installHint: string;
  /** Whether it runs a job with these settings in its sandbox without being asked. */
  isDefault?(settings: JobSettings): boolean;
}
