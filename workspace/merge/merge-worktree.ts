import { randomUUID } from 'node:crypto';
import { mkdirSync, promises } from 'node:fs';
import { join } from 'node:path';
import { scrub } from '../../drivers/environment.ts';
import { isOwnerAlive, self } from '../../registry/owners.ts';
import type { Run } from '../../registry/run.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder, refresh, removeIfPresent, touch } from '../../system/files.ts';
import { platform } from '../../system/processes/current.ts';
import { sweep } from '../../system/processes/sweep.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { InProcessStep, Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';
import { GIT_TIMEOUT_S } from '../git.ts';

/** No fork's name starts with an underscore. */
const MERGES = join('worktrees', '_merges');
const STEPS = ['setup', 'check'] as const;
const TICK_MS = 1000;

export interface Check {
  setup: string | undefined;
  check: string;
  /** Where in the worktree they run. */
  subfolder: string;
  maxMinutes: number;
  spare: string[];
}

export interface CheckFailure {
  reason: 'setup_failed' | 'check_failed' | 'timeout';
  /** Such as "`npm test` exited with code 1." */
  detail: string;
  output: string;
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
  readonly #caller: MergeCaller;
  readonly #repo: Git;
  /** Holds the worktree, and the files of its steps. */
  readonly #folder: string;
  #git: Git | null = null;
  #keepAlive: NodeJS.Timeout | undefined;

  constructor(caller: MergeCaller, repo: Git, id = `${self()}~${randomUUID().slice(0, 8)}`) {
    this.#caller = caller;
    this.#repo = repo;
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

  async attend(): Promise<void> {
    this.#repo.limits.signal?.throwIfAborted();
    await this.#caller.attend();
  }

  /** Gives the worktree exactly this commit's files. Those that git ignores stay, as a cache. */
  async checkOut(commit: string): Promise<Git> {
    if (!this.#git) {
      mkdirSync(this.#stem(''), { recursive: true });
      touch(this.#signOfLife);
      // For merges in another pid namespace, which cannot see this process.
      this.#keepAlive = setInterval(() => orNull(() => refresh(this.#signOfLife)), TICK_MS);
      const { tag } = new InProcessStep(this.#stem('checkout')).limits;
      this.#git = await addWorktree(this.#repo.limited({ tag }), this.#path, commit);
      return this.#git;
    }
    // A check that ran out of time may have been in the middle of a git command.
    removeIfPresent(await this.#git.ownPath('index.lock'));
    await this.#git.run('checkout', '--quiet', '--force', '--detach', commit);
    await this.#git.run('clean', '--quiet', '--force', '--force', '-d');
    return this.#git;
  }

  /** Runs the setup and then the check, under one deadline. Null if they pass. */
  async try(check: Check): Promise<CheckFailure | null> {
    const startedAtS = monotonicSeconds();
    for (const name of STEPS) {
      const command = check[name];
      if (command === undefined) continue;
      const step = await this.#start(name, command, check.subfolder);
      const leftS = check.maxMinutes * 60 - (monotonicSeconds() - startedAtS);
      const isInTime = await this.#watch(step, check.spare, leftS);
      if (isInTime && step.exitCode() === 0) continue;

      const how = isInTime
        ? describeExit(step.exitCode(), step.signal())
        : `was still running after ${check.maxMinutes} minutes`;
      const reason = isInTime ? (`${name}_failed` as const) : 'timeout';
      return { reason, detail: `\`${command}\` ${how}.`, output: step.tail('out') };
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
    await withRepoLock(repo, () => discardWorktree(repo, this.#path));
    await promises.rm(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  get #path(): string {
    return join(this.#folder, 'merge');
  }

  get #signOfLife(): string {
    return join(this.#folder, 'alive');
  }

  #stem(step: string): string {
    return join(this.#folder, 'jobs', 'merge', step);
  }

  async #start(name: string, command: string, subfolder: string): Promise<Step> {
    const cwd = join(this.#path, subfolder);
    mkdirSync(cwd, { recursive: true });
    const env = { ...scrub(this.#caller.env), PWD: cwd };
    const step = await Step.launch(this.#stem(name), {
      program: platform.shell(command),
      cwd,
      env,
    });
    step.begin('');
    step.closeInput();
    return step;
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
