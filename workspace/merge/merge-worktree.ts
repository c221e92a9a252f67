import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, promises } from 'node:fs';
import { join } from 'node:path';
import { scrub } from '../../drivers/environment.ts';
import { readBase } from '../../registry/bases.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { isOwnerAlive, self } from '../../registry/owners.ts';
import type { Run } from '../../registry/run.ts';
import {
  type KnownWorktree,
  rememberWorktree,
  worktreesFolder,
} from '../../registry/worktree-places.ts';
import { monotonicSeconds } from '../../system/clock.ts';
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
import { platform } from '../../system/processes/current.ts';
import { awakeSecondsSince } from '../../system/processes/power.ts';
import { sweep } from '../../system/processes/sweep.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { InProcessStep, Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { maskFile } from '../../system/secrets.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { GIT_TIMEOUT_S } from '../git.ts';
import {
  deleteAllIgnored,
  deleteWithEmptiedFolders,
  needsPreparing,
  recordPrepared,
  unpreparedFiles,
} from '../ignored.ts';
import { fillWorktree } from '../prepare/fill.ts';
import { resetSubmodules } from '../prepare/submodules.ts';
import { launchOf, type ProjectCommand } from '../project-command.ts';
import { freePort, jobVariables, withoutJobVariables } from '../variables.ts';

/** No fork's name starts with an underscore. */
const MERGES = join('worktrees', '_merges');
/** In the user's list of worktrees, this and an id stand where a fork's name would. */
const LISTED_AS = '_merge-';
const STEPS = ['setup', 'check'] as const;
const TICK_MS = 1000;
/** Jobs count their slots from 1. */
const SLOT = 0;

export interface MergeCommand extends ProjectCommand {
  /** Where in the worktree it runs. */
  subfolder: string;
  /** Null if it runs for a whole batch. */
  fork: ForkBranch | null;
}

interface CheckLimits {
  maxMinutes: number;
  spare: string[];
}

export interface CheckFailure {
  reason: 'setup_failed' | 'check_failed' | 'timeout';
  command: string;
  /** Such as "`npm test` exited with code 1." */
  detail: string;
  output: string;
}

export interface CommandOutput {
  /** Null if it ran out of time, or was ended from outside. */
  exitCode: number | null;
  isInTime: boolean;
  stdout: string;
  stderr: string;
}

/** Who has asked for a merge. */
export interface MergeCaller {
  run: Run;
  env: NodeJS.ProcessEnv;
  /** Shows the run's supervisors that somebody is still there. */
  attend(): Promise<void>;
}

/** A worktree that belongs to one call of `merge`, and the commands that it runs there. */
export class MergeWorktree {
  readonly warnings = new Set<string>();
  readonly #caller: MergeCaller;
  readonly #repo: Git;
  readonly #id: string;
  /** In the run. It holds the files of the steps, and says where the worktree is. */
  readonly #folder: string;
  #git: Git | null = null;
  /** The user's checkout, as `prepare` last found it. */
  #checkout: string | null = null;
  /** The globs that it was last given copies by. */
  #copied: string | null = null;
  #port: number | undefined;
  #keepAlive: NodeJS.Timeout | undefined;

  constructor(caller: MergeCaller, repo: Git, id = `${self()}~${randomUUID().slice(0, 8)}`) {
    this.#caller = caller;
    this.#repo = repo;
    this.#id = id;
    this.#folder = caller.run.path(MERGES, id);
  }

  /** Ends the processes and removes the worktrees of merges that were killed. */
  static async removeAbandoned(caller: MergeCaller, repo: Git, spare: string[]): Promise<void> {
    for (const id of listFolder(caller.run.path(MERGES))) {
      const [owner = ''] = id.split('~');
      const worktree = new MergeWorktree(caller, repo, id);
      if (!isOwnerAlive(owner, worktree.#signOfLife)) await worktree.remove(spare);
    }
  }

  /** Whether a listed worktree is a merge's: `live` while its run still looks after it. */
  static stateOf({ run, name }: KnownWorktree): 'live' | 'left' | null {
    if (!name.startsWith(LISTED_AS)) return null;
    return existsSync(join(run, MERGES, name.slice(LISTED_AS.length))) ? 'live' : 'left';
  }

  async attend(): Promise<void> {
    this.#repo.limits.signal?.throwIfAborted();
    await this.#caller.attend();
  }

  /** Gives the worktree exactly this commit's files. Those that git ignores stay until `prepare`. */
  async checkOut(commit: string): Promise<Git> {
    if (!this.#git) {
      mkdirSync(this.#stem(''), { recursive: true });
      touch(this.#signOfLife);
      // For merges in another pid namespace, which cannot see this process.
      this.#keepAlive = setInterval(() => orNull(() => refresh(this.#signOfLife)), TICK_MS);
      const { tag } = new InProcessStep(this.#stem('checkout')).limits;
      this.#git = await addWorktree(this.#repo.limited({ tag }), this.#choosePath(), commit);
      return this.#git;
    }
    // A check that ran out of time may have been in the middle of a git command.
    removeIfPresent(await this.#git.ownPath('index.lock'));
    await this.#git.run('checkout', '--quiet', '--force', '--detach', commit);
    await this.#git.run('clean', '--quiet', '--force', '--force', '-d');
    return this.#git;
  }

  /** Makes the worktree as ready for a check of this commit as a fork's would be. */
  async prepare(commit: string, forks: ForkBranch[]): Promise<void> {
    const specs = forks.map(({ fork }) => fork.latest);
    const copy = new Set(specs.flatMap(({ settings }) => settings.copy ?? []));
    // The checkout that the base was trained in. The repository itself may be bare.
    const trainedIn = specs[0] && readBase(this.#caller.run, specs[0].base)?.profile.cwd;
    const checkout = this.#repo.at((trainedIn && checkoutTop(trainedIn)) || this.#repo.cwd);
    await this.prepareFrom(checkout, commit, [...copy]);
  }

  /** Of the ignored files, only intact copies stay. What a setup or check built is of other source. */
  async prepareFrom(checkout: Git, commit: string, copy: string[]): Promise<Git> {
    this.#checkout = checkout.cwd;
    const git = await this.checkOut(commit);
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

  /** Runs one command, and returns all that it printed. */
  async capture(given: MergeCommand, spare: string[], timeoutS: number): Promise<CommandOutput> {
    const step = await this.#start({ ...given, keepsStreamsApart: true });
    const isInTime = await this.#watch(step, spare, timeoutS);
    const read = (kind: 'out' | 'err') => {
      maskFile(step.path(kind), this.#caller.env);
      return readIfPresent(step.path(kind)) ?? '';
    };
    const exitCode = isInTime ? step.exitCode() : null;
    return { exitCode, isInTime, stdout: read('out'), stderr: read('err') };
  }

  /** Runs the commands in turn. A check shares its deadline with its setup. Null if all pass. */
  async try(commands: MergeCommand[], limits: CheckLimits): Promise<CheckFailure | null> {
    let setupS = 0;
    for (const given of commands) {
      const { command, step: name } = given;
      const startedAtS = monotonicSeconds();
      const step = await this.#start(given);
      const leftS = limits.maxMinutes * 60 - (name === 'check' ? setupS : 0);
      const isInTime = await this.#watch(step, limits.spare, leftS);
      if (name === 'setup') setupS = Math.max(setupS, awakeSecondsSince(startedAtS));
      maskFile(step.path('out'), this.#caller.env);
      if (isInTime && step.exitCode() === 0) continue;

      const how = isInTime
        ? describeExit(step.exitCode(), step.signal())
        : `was still running after ${limits.maxMinutes} minutes`;
      const reason = isInTime ? (`${name}_failed` as const) : 'timeout';
      return { reason, command, detail: `\`${command}\` ${how}.`, output: step.tail('out') };
    }
    return null;
  }

  async remove(spare: string[]): Promise<void> {
    clearInterval(this.#keepAlive);
    for (const name of ['checkout', ...STEPS]) {
      const family = Step.attach(this.#stem(name))?.family({ names: spare, commandLines: [] });
      if (family) await sweep(platform, { family });
    }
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
    const { run, env } = this.#caller;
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

  #stem(step: string): string {
    return join(this.#folder, 'jobs', 'merge', step);
  }

  async #start(given: MergeCommand): Promise<Step> {
    const { step: name, subfolder, fork } = given;
    if (!this.#git) throw new Error('Nothing is checked out.');
    const cwd = join(this.#git.cwd, subfolder);
    mkdirSync(cwd, { recursive: true });
    const inherited = withoutJobVariables(scrub(this.#caller.env));
    const env = { ...inherited, ...(await this.#variables(fork)), PWD: cwd };
    const place = { run: this.#caller.run, cwd, checkout: this.#checkout };
    const step = await Step.launch(this.#stem(name), launchOf(given, place, env));
    step.begin('');
    step.closeInput();
    return step;
  }

  async #variables(fork: ForkBranch | null): Promise<NodeJS.ProcessEnv> {
    const { run } = this.#caller;
    this.#port ??= await freePort(run.dir, SLOT).catch(() => undefined);
    const own = fork && jobVariables({ name: fork.name, task: fork.fork.fields });
    return { ...own, FORKS_SLOT: String(SLOT), FORKS_PORT: this.#port?.toString() };
  }

  /** Returns whether the step ended in time. */
  async #watch(step: Step, spare: string[], timeoutS: number): Promise<boolean> {
    const { signal } = this.#repo.limits;
    const family = step.family({ names: spare, commandLines: [] });
    let lookedAt = performance.now();
    const look = async () => {
      if (performance.now() - lookedAt < TICK_MS) return TICK_MS;
      lookedAt = performance.now();
      // A process that is seen now is still known if it later drops its marks.
      await family?.members();
      await this.#caller.attend();
      return TICK_MS;
    };
    const toSweep = () => family && { family };
    const { end } = await watchProgram(step, { signal, timeoutS, look, toSweep });
    signal?.throwIfAborted();
    return end === 'exited';
  }
}
