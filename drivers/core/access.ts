import type { Worktree } from '../../registry/spec.ts';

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
}
