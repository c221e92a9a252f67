import { randomUUID } from 'node:crypto';
import { mkdirSync, promises } from 'node:fs';
import { join } from 'node:path';
import type { OpenRun } from '../../commands/core/open-run.ts';
import { scrub } from '../../drivers/environment.ts';
import { isOwnerAlive, self } from '../../registry/owners.ts';
import { Run } from '../../registry/run.ts';
import { Stopwatch } from '../../system/clock.ts';
import { orNull } from '../../system/errors.ts';
import { listFolder, refresh, removeIfPresent, touch } from '../../system/files.ts';
import { platform } from '../../system/processes/current.ts';
import type { Family, Spared } from '../../system/processes/family.ts';
import { sweep } from '../../system/processes/sweep.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { Step } from '../../system/programs/step.ts';
import { Wake } from '../../system/wake.ts';
import { addWorktree, discardWorktree, withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';

/** No fork's name starts with an underscore. */
const MERGES = join('worktrees', '_merges');
const STEPS = ['setup', 'check'] as const;
const STEP_OWNER = 'merge';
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

/** A worktree that belongs to one call of `merge`, and the commands that it runs there. */
export class MergeWorktree {
  readonly #opened: OpenRun;
  readonly #repo: Git;
  /** A merge is no job of the run, so its steps are filed in a registry of its own. */
  readonly #files: Run;
  #git: Git | null = null;

  constructor(opened: OpenRun, repo: Git, id = `${self()}~${randomUUID().slice(0, 8)}`) {
    this.#opened = opened;
    this.#repo = repo;
    this.#files = new Run(opened.run.path(MERGES, id));
  }

  /** Ends the processes and removes the worktrees of merges that were killed. */
  static async removeAbandoned(opened: OpenRun, repo: Git, spare: string[]): Promise<void> {
    for (const id of listFolder(opened.run.path(MERGES))) {
      const [owner = ''] = id.split('~');
      const bench = new MergeWorktree(opened, repo, id);
      if (!isOwnerAlive(owner, bench.#files.path('alive'))) await bench.remove(spare);
    }
  }

  /** Shows that this merge lives, to supervisors and to merges that cannot see its process. */
  async attend(): Promise<void> {
    this.#opened.context.signal?.throwIfAborted();
    this.showLife();
    await this.#opened.attend();
  }

  showLife(): void {
    orNull(() => refresh(this.#files.path('alive')));
  }

  /** Gives the worktree exactly this commit's files. Those that git ignores stay, as a cache. */
  async checkOut(commit: string): Promise<Git> {
    if (!this.#git) {
      mkdirSync(this.#files.jobPath(STEP_OWNER), { recursive: true });
      touch(this.#files.path('alive'));
      this.#git = await addWorktree(this.#repo, this.#folder, commit);
      return this.#git;
    }
    // A check that ran out of time may have been in the middle of a git command.
    removeIfPresent(await this.#git.ownPath('index.lock'));
    await this.#git.run('checkout', '--quiet', '--force', '--detach', commit);
    await this.#git.run('clean', '--quiet', '--force', '--force', '-d');
    return this.#git;
  }

  /** Runs the setup and then the check, under one deadline. Null if they pass. */
  async try(trial: Check): Promise<CheckFailure | null> {
    const age = new Stopwatch();
    for (const name of STEPS) {
      const command = trial[name];
      if (command === undefined) continue;
      const step = await this.#start(name, command, trial.subfolder);
      const isInTime = await this.#watch(step, trial, age);
      if (isInTime && step.exitCode() === 0) continue;

      const how = isInTime
        ? describeExit(step.exitCode(), step.signal())
        : `was still running after ${trial.maxMinutes} minutes`;
      const reason = isInTime ? (`${name}_failed` as const) : 'timeout';
      return { reason, detail: `\`${command}\` ${how}.`, output: step.tail('out') };
    }
    return null;
  }

  async remove(spare: string[]): Promise<void> {
    for (const name of STEPS) {
      const step = Step.attach(this.#files, STEP_OWNER, name);
      if (step) await sweepStep(step, step.family(spared(spare), []));
    }
    await withRepoLock(this.#repo, () => discardWorktree(this.#repo, this.#folder));
    await promises.rm(this.#files.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  get #folder(): string {
    return this.#files.path('merge');
  }

  async #start(name: (typeof STEPS)[number], command: string, subfolder: string): Promise<Step> {
    const cwd = join(this.#folder, subfolder);
    mkdirSync(cwd, { recursive: true });
    const env = { ...scrub(this.#opened.context.env), PWD: cwd };
    const program = platform.shell(command);
    const step = await Step.launch(this.#files, STEP_OWNER, name, { program, cwd, env });
    step.begin('');
    step.closeInput();
    return step;
  }

  /** Returns whether the step ended in time. However it ends, what it started is swept. */
  async #watch(step: Step, trial: Check, age: Stopwatch): Promise<boolean> {
    const family = step.family(spared(trial.spare), []);
    const wake = new Wake([]);
    step.onExit(wake.now);
    try {
      while (await step.isRunning()) {
        const leftMs = (trial.maxMinutes * 60 - age.read()) * 1000;
        if (leftMs <= 0) return false;
        await wake.next(Math.min(TICK_MS, leftMs));
        // A process that is seen now is still known if it later drops its marks.
        await family?.members();
        await this.attend();
      }
      return true;
    } finally {
      await sweepStep(step, family);
    }
  }
}

function spared(names: string[]): Spared {
  return { names, commandLines: [] };
}

async function sweepStep({ record }: Step, family: Family | null): Promise<void> {
  if (family) await sweep(platform, { family, wrapper: record.wrapper, checkpoint() {} });
}
