// Runs and sweeps the setups and checks in a merge's worktree.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { scrub } from '../../drivers/environment.ts';
import type { Run } from '../../registry/run.ts';
import { monotonicSeconds } from '../../system/clock.ts';
import { readIfPresent } from '../../system/files.ts';
import { platform } from '../../system/processes/current.ts';
import { awakeSecondsSince } from '../../system/processes/power.ts';
import { sweep } from '../../system/processes/sweep.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { InProcessStep, Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { maskFile } from '../../system/secrets.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { launchOf, type ProjectCommand } from '../project-command.ts';
import { freePort, jobVariables, withoutJobVariables } from '../variables.ts';

const STEPS = ['checkout', 'setup', 'check'];
const TICK_MS = 1000;
/** Jobs count their slots from 1. */
const SLOT = 0;

export interface MergeCommand extends ProjectCommand {
  /** Where in the worktree it runs. */
  subfolder: string;
  /** Null if it runs for a whole batch. */
  fork: ForkBranch | null;
}

export interface MergeLimits {
  /** For a check together with its setup. */
  max_minutes: number;
  spare: string[];
  signal?: AbortSignal;
}

interface Folders {
  worktree: string;
  /** The user's, from which the worktree has its copies. */
  checkout: string;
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
  cwd: string;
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

export class MergeSteps {
  /** Whether a sandboxed command may have written the worktree. */
  hasRunConfined = false;
  readonly #caller: MergeCaller;
  readonly #folder: string;
  readonly #limits: MergeLimits;
  #folders: Folders | null = null;
  #setupS = 0;
  #port: number | undefined;

  /** @param folder Holds the files of the steps. */
  constructor(caller: MergeCaller, folder: string, limits: MergeLimits) {
    this.#caller = caller;
    this.#folder = folder;
    this.#limits = limits;
  }

  /** Returns the tag by which the worktree's git commands are swept. */
  beginCheckout(): string {
    mkdirSync(this.#folder, { recursive: true });
    return new InProcessStep(join(this.#folder, 'checkout')).tag;
  }

  /** Call it before the commands for another commit. */
  begin(folders: Folders): void {
    this.#folders = folders;
    this.#setupS = 0;
  }

  /** Runs one command, and returns all that it printed. */
  async capture(given: MergeCommand): Promise<CommandOutput> {
    const { step, isInTime } = await this.#run({ ...given, keepsStreamsApart: true });
    const read = (kind: 'out' | 'err') => readIfPresent(step.path(kind)) ?? '';
    const exitCode = isInTime ? step.exitCode() : null;
    return { exitCode, cwd: this.#cwdOf(given), stdout: read('out'), stderr: read('err') };
  }

  /** Runs the commands in turn. Null if all pass. */
  async try(commands: MergeCommand[]): Promise<CheckFailure | null> {
    for (const given of commands) {
      const { step, isInTime } = await this.#run(given);
      if (isInTime && step.exitCode() === 0) continue;

      const { command } = given;
      const how = isInTime
        ? describeExit(step.exitCode(), step.signal())
        : `was still running after ${this.#limits.max_minutes} minutes`;
      const reason = isInTime ? (`${given.step}_failed` as const) : 'timeout';
      return { reason, command, detail: `\`${command}\` ${how}.`, output: step.tail('out') };
    }
    return null;
  }

  /** Also ends what the steps of a killed merge have left. */
  async sweep(): Promise<void> {
    for (const name of STEPS) {
      const step = Step.attach(join(this.#folder, name));
      const family = step && this.#familyOf(step);
      if (family) await sweep(platform, { family });
    }
  }

  async #run(given: MergeCommand): Promise<{ step: Step; isInTime: boolean }> {
    const isSetup = given.step === 'setup';
    const startedAtS = monotonicSeconds();
    const step = await this.#start(given);
    const leftS = this.#limits.max_minutes * 60 - (isSetup ? 0 : this.#setupS);
    const isInTime = await this.#watch(step, leftS);
    if (isSetup) this.#setupS = Math.max(this.#setupS, awakeSecondsSince(startedAtS));
    for (const kind of ['out', 'err'] as const) maskFile(step.path(kind), this.#caller.env);
    return { step, isInTime };
  }

  async #start(given: MergeCommand): Promise<Step> {
    const cwd = this.#cwdOf(given);
    const checkout = this.#folders?.checkout ?? null;
    mkdirSync(cwd, { recursive: true });
    const inherited = withoutJobVariables(scrub(this.#caller.env));
    const env = { ...inherited, ...(await this.#variables(given.fork)), PWD: cwd };
    const launch = launchOf(given, { run: this.#caller.run, cwd, checkout }, env);
    this.hasRunConfined ||= given.confinement !== null;
    const step = await Step.launch(join(this.#folder, given.step), launch);
    step.begin('');
    step.closeInput();
    return step;
  }

  #cwdOf({ subfolder }: MergeCommand): string {
    if (!this.#folders) throw new Error('Nothing is checked out.');
    return join(this.#folders.worktree, subfolder);
  }

  async #variables(fork: ForkBranch | null): Promise<NodeJS.ProcessEnv> {
    const { run } = this.#caller;
    this.#port ??= await freePort(run.dir, SLOT).catch(() => undefined);
    const own = fork && jobVariables({ name: fork.name, task: fork.fork.fields });
    return { ...own, FORKS_SLOT: String(SLOT), FORKS_PORT: this.#port?.toString() };
  }

  /** Returns whether the step ended in time. */
  async #watch(step: Step, timeoutS: number): Promise<boolean> {
    const { signal } = this.#limits;
    const family = this.#familyOf(step);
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

  #familyOf(step: Step) {
    return step.family({ names: this.#limits.spare, commandLines: [] });
  }
}
