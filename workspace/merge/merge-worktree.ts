import { randomUUID } from 'node:crypto';
import { existsSync, promises } from 'node:fs';
import { join } from 'node:path';
import { isOwnerAlive, self } from '../../registry/owners.ts';
import {
  type KnownWorktree,
  rememberWorktree,
  worktreesFolder,
} from '../../registry/worktree-places.ts';
import { digest } from '../../system/digest.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import {
  listFolder,
  readIfPresent,
  refresh,
  removeIfPresent,
  replaceDurably,
  touch,
} from '../../system/files.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';
import { GIT_TIMEOUT_S } from '../git.ts';
import {
  deleteAllIgnored,
  deleteWithEmptiedFolders,
  needsPreparing,
  recordPrepared,
  unpreparedFiles,
} from '../ignored.ts';
import { findUnsafeRepositories } from '../nested-config.ts';
import { fillWorktree } from '../prepare/fill.ts';
import { forgetReusable, recordReusable, resetForReuse } from '../prepare/reuse.ts';
import { resetSubmodules } from '../prepare/submodules.ts';
import {
  type CheckFailure,
  type MergeCaller,
  type MergeCommand,
  type MergeLimits,
  MergeSteps,
} from './merge-steps.ts';

/** No fork's name starts with an underscore. */
const MERGES = join('worktrees', '_merges');
/** In the user's list of worktrees, this and an id stand where a fork's name would. */
const LISTED_AS = '_merge-';
const SIGN_OF_LIFE_MS = 1000;

/** What a commit's check needs beside its files. */
export interface Preparing {
  commit: string;
  /** Git in the checkout that ignored files are copied from. */
  checkout: Git;
  copy: string[];
  setups: MergeCommand[];
}

/** The worktree in which a merge or a campaign drafts commits, and runs commands on them. */
export class MergeWorktree {
  readonly warnings = new Set<string>();
  readonly caller: MergeCaller;
  readonly steps: MergeSteps;
  readonly #repo: Git;
  readonly #limits: MergeLimits;
  readonly #id: string;
  /** In the run. It holds the files of the steps, and says where the worktree is. */
  readonly #folder: string;
  #git: Git | null = null;
  /** The globs that it was last given copies by. */
  #copied: string | null = null;
  #keepAlive: NodeJS.Timeout | undefined;

  constructor(
    caller: MergeCaller,
    repo: Git,
    limits: MergeLimits,
    id = `${self()}~${randomUUID().slice(0, 8)}`,
  ) {
    this.caller = caller;
    this.#repo = repo.limited({ timeoutS: limits.max_minutes * 60 });
    this.#limits = { ...limits, signal: repo.limits.signal };
    this.#id = id;
    this.#folder = caller.run.path(MERGES, id);
    this.steps = new MergeSteps(caller, join(this.#folder, 'jobs', 'merge'), this.#limits);
  }

  /** The worktree is made when `work` first needs it, and removed afterwards. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    await this.removeAbandoned();
    try {
      return await work();
    } finally {
      await this.#remove();
    }
  }

  /** Ends the processes and removes the worktrees of merges that were killed. */
  async removeAbandoned(): Promise<void> {
    for (const id of listFolder(this.caller.run.path(MERGES))) {
      const [owner = ''] = id.split('~');
      const other = new MergeWorktree(this.caller, this.#repo, this.#limits, id);
      if (!isOwnerAlive(owner, other.#signOfLife)) await other.#remove();
    }
  }

  /** Whether a listed worktree is a merge's: `live` while its run still looks after it. */
  static stateOf({ run, name }: KnownWorktree): 'live' | 'left' | null {
    if (!name.startsWith(LISTED_AS)) return null;
    return existsSync(join(run, MERGES, name.slice(LISTED_AS.length))) ? 'live' : 'left';
  }

  async attend(): Promise<void> {
    this.#repo.limits.signal?.throwIfAborted();
    await this.caller.attend();
  }

  /** Git in the worktree, for commands that need none of its files. A new one gets this commit's. */
  async open(commit: string): Promise<Git> {
    return (await this.#present()) ?? this.#create(commit);
  }

  /** Gives the worktree exactly this commit's files. Those that git ignores stay until `prepare`. */
  async checkOut(commit: string): Promise<Git> {
    const git = await this.#present();
    if (!git) return this.#create(commit);
    // A check that ran out of time may have been in the middle of a git command.
    removeIfPresent(await git.ownPath('index.lock'));
    await git.run('checkout', '--quiet', '--force', '--detach', commit);
    await git.run('clean', '--quiet', '--force', '--force', '-d');
    return git;
  }

  /** Makes it as ready for `steps` as a fork's would be. As in a pool, a commit is set up once. */
  async prepare({ commit, checkout, copy, setups }: Preparing): Promise<CheckFailure | null> {
    const inputs = [checkout.cwd, copy.toSorted(), setups.map(inputsOf)];
    const preparation = { commit, checkout, inputs };
    const present = await this.#present();
    const reused = present && (await resetForReuse(present, preparation).catch(() => null));
    const git = reused ? present : await this.#fill(commit, checkout, copy);
    this.steps.begin({ worktree: git.cwd, checkout: checkout.cwd });
    if (reused) return null;

    const failure = await this.steps.try(setups);
    const isWorthKeeping = failure === null && setups.length > 0;
    if (isWorthKeeping && (await this.#isSafe(git))) await recordReusable(git, preparation);
    return failure;
  }

  /** Of the ignored files, only intact copies stay. What a setup or check built is of other source. */
  async #fill(commit: string, checkout: Git, copy: string[]): Promise<Git> {
    const git = await this.checkOut(commit);
    forgetReusable(git);
    const copied = JSON.stringify(copy.toSorted());
    if (this.#copied !== null) {
      if (copied !== this.#copied || needsPreparing(git)) await deleteAllIgnored(git);
      else await deleteWithEmptiedFolders(git, await unpreparedFiles(git));
      await resetSubmodules(git);
    }
    this.#copied = copied;
    for (const warning of await fillWorktree(checkout, git, copy)) this.warnings.add(warning);
    await recordPrepared(git);
    return git;
  }

  /** Null if it must be made, or made anew. */
  async #present(): Promise<Git | null> {
    if (this.#git && !(await this.#isSafe(this.#git))) this.#git = null;
    this.steps.hasRunConfined = false;
    return this.#git;
  }

  /** Our git runs outside the sandbox, and would obey a repository that a confined command has made. */
  async #isSafe(git: Git): Promise<boolean> {
    return !this.steps.hasRunConfined || (await findUnsafeRepositories(git)).length === 0;
  }

  async #create(commit: string): Promise<Git> {
    const tag = this.steps.beginCheckout();
    touch(this.#signOfLife);
    // For merges in another pid namespace, which cannot see this process.
    this.#keepAlive ??= setInterval(() => orNull(() => refresh(this.#signOfLife)), SIGN_OF_LIFE_MS);
    this.#copied = null;
    this.#git = await addWorktree(this.#repo.limited({ tag }), this.#choosePath(), commit);
    return this.#git;
  }

  async #remove(): Promise<void> {
    clearInterval(this.#keepAlive);
    await this.steps.sweep();
    const repo = this.#repo.limited({ signal: undefined, timeoutS: GIT_TIMEOUT_S });
    try {
      const path = this.#path;
      if (path !== null) await withRepoLock(repo, () => discardWorktree(repo, path));
      await promises.rm(this.#folder, { recursive: true, force: true, maxRetries: 3 });
    } catch (error) {
      // The merge itself stands. Its record stays, so a later merge or `clean` tries again.
      if (!(error instanceof ForksError) || error.code !== 'not_removable') throw error;
      this.warnings.add(`${error.message}. ${error.hint}`);
    }
  }

  /** The path is put on file first, for whoever cleans up if this process is killed. */
  #choosePath(): string {
    const { run, env } = this.caller;
    const repo = this.#repo.cwd;
    const path = join(worktreesFolder(run, repo, `merge-${digest(this.#id, 8)}`, env), 'merge');
    replaceDurably(join(this.#folder, 'path'), path);
    rememberWorktree({ path, repo, run: run.dir, name: LISTED_AS + this.#id, branch: '' }, env);
    return path;
  }

  /** Null until it is begun. */
  get #path(): string | null {
    return readIfPresent(join(this.#folder, 'path'));
  }

  get #signOfLife(): string {
    return join(this.#folder, 'alive');
  }
}

function inputsOf({ command, subfolder, fork, confinement }: MergeCommand): unknown[] {
  const { allow_read = [], allow_write = [], allow_host = [], pass_env = [] } = confinement ?? {};
  const sandbox = confinement && [allow_read, allow_write, allow_host, pass_env];
  return [command, subfolder, fork?.name, sandbox];
}
