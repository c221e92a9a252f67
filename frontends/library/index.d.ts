import type { Forks } from './commands.js';

export type * from './commands.js';

export interface ForksOptions {
  /** The run for every call: a word, a folder or a run log. Default: `FORKS_RUN`, or "default". */
  run?: string;
  /** Where the run and relative paths are looked for. Default: the current folder. */
  cwd?: string;
  /** The environment that agents start with. Default: `process.env`. */
  env?: Record<string, string | undefined>;
}

export interface CallOptions {
  /** Ends a wait, which then rejects and consumes nothing, or a stream. Jobs go on. */
  signal?: AbortSignal;
  /** Called a few times a second during a wait. */
  onProgress?(progress: { message: string; done: number; total: number }): void;
  /** Takes the lines of `logs({ follow: true })` and `list({ watch: true })`. */
  onLine?(line: object): void;
}

/** In every reply. */
export interface Outcome {
  /** True exactly when `exit_code` is 0. */
  ok: boolean;
  /** 0 done; 3 still running; 4 finished, but something failed. */
  exit_code: 0 | 3 | 4;
}

/** What a call rejects with where the command line would exit 2. */
export class ForksError extends Error {
  constructor(code: string, message: string, hint: string);
  /** Stable, such as `base_drifted`. */
  readonly code: string;
  /** What to do about it. */
  readonly hint: string;
}

/** Returns the commands of `forks` as methods. It touches nothing until one is called. */
export function createForks(options?: ForksOptions): Forks;
