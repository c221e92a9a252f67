import { existsSync } from 'node:fs';
import { type Ending, failed } from '../../registry/result.ts';
import { attachStep, readStop, type StepName } from '../../registry/running.ts';
import { isRemote } from '../../registry/spec.ts';
import { messageOf } from '../../system/errors.ts';
import type { ProcessInfo } from '../../system/processes/platform.ts';
import { InProcessStep, Step } from '../../system/programs/step.ts';
import { maskFile } from '../../system/secrets.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { Git } from '../../workspace/git.ts';
import type { Job, Watcher } from './job.ts';
import type { StepPlan } from './launch.ts';
import { Monitor } from './monitor.ts';
import { RemoteStream } from './remote.ts';
import { AgentStream } from './stream.ts';

/** Why a job was left without a result. */
export type Interruption = 'deleted' | 'needs_queue' | 'needs_supervisor';

/** Thrown to leave a job's sequence of steps: with an ending, or for somebody else to go on. */
export class Halt extends Error {
  readonly outcome: Ending | Interruption;

  constructor(outcome: Ending | Interruption) {
    super('The job halts here.');
    this.outcome = outcome;
  }
}

export type GitStep = 'checkout' | 'save';

export interface StepRun {
  step: Step;
  /** Why we ended it, if we did. */
  stop: Ending | null;
  /** It had ended before we came to it. */
  wasUnwatched: boolean;
  /** It was still running when the watch ended. */
  wasCutOff: boolean;
}

/** Runs the steps of one job, or takes them up where a dead supervisor left them. */
export class Steps {
  readonly stream: AgentStream;
  readonly survivors: ProcessInfo[] = [];
  readonly #job: Job;
  readonly #watcher: Watcher;

  constructor(job: Job, watcher: Watcher) {
    this.#job = job;
    this.#watcher = watcher;
    this.stream = new (isRemote(job.spec) ? RemoteStream : AgentStream)(job, watcher.env);
  }

  hasBegun(name: StepName): boolean {
    return attachStep(this.#job.run, this.#job.id, name)?.hasBegun() ?? false;
  }

  /** Watches the step if it has begun, and otherwise starts it. */
  async run(name: StepName, plan: () => StepPlan): Promise<StepRun> {
    const earlier = attachStep(this.#job.run, this.#job.id, name);
    if (earlier) {
      const ran = await this.#watch(name, earlier);
      // Only the agent costs money. Any other step that was cut off can simply run again.
      const isRepeatable = name !== 'agent' && ran.wasUnwatched && earlier.exitCode() === null;
      if (earlier.hasBegun() && !isRepeatable) return ran;
    }
    this.assertMayStart(name);
    return this.#watch(name, await this.#start(name, plan));
  }

  /** Does git work on the fork's worktree, under the job's limits like any other step. */
  async runGit<T>(name: GitStep, work: (fork: ForkBranch) => Promise<T>): Promise<T> {
    const { id, spec, fork } = this.#job;
    const { worktree } = spec;
    if (!worktree || !fork) throw new Error(`${id} has no worktree.`);
    return this.runGitIn(worktree.repo, name, (repo) => work(new ForkBranch(fork, worktree, repo)));
  }

  async runGitIn<T>(folder: string, name: GitStep, work: (git: Git) => Promise<T>): Promise<T> {
    const { run, id } = this.#job;
    // A dead supervisor's git may still be at work.
    const earlier = attachStep(run, id, name);
    if (earlier) await this.#watch(name, earlier);
    if (name === 'checkout') this.assertMayStart(name);

    const step = new InProcessStep(run.jobPath(id, name));
    const done = work(new Git(folder, this.#watcher.env, step.limits));
    const settled = Promise.allSettled([done.finally(() => step.release())]);
    const { stop, wasCutOff } = await this.#watch(name, step);
    await settled;
    if (wasCutOff) throw new Halt(stop ?? 'needs_supervisor');
    return done;
  }

  assertMayStart(name: StepName): void {
    const stop = readStop(this.#job.run, this.#job.id);
    if (stop) throw new Halt(stop);
    const { role } = this.#watcher;
    if (name !== 'check' && name !== 'setup_again' && role !== 'starter')
      throw new Halt('needs_queue');
    if (role === 'visitor') throw new Halt('needs_supervisor');
  }

  async #start(name: StepName, makePlan: () => StepPlan): Promise<Step> {
    const { run, id, start, driver } = this.#job;
    let plan: StepPlan;
    let step: Step;
    try {
      if (!existsSync(start.cwd)) throw new Error(`the folder ${start.cwd} is gone.`);
      plan = makePlan();
      step = await Step.launch(run.jobPath(id, name), plan);
    } catch (error) {
      throw new Halt(
        failed('spawn_failed', `Could not start the ${name} step: ${messageOf(error)}`),
      );
    }

    // A killer asks first and then looks for steps. We record first and then look for a request.
    const stop = readStop(run, id);
    if (!stop) step.begin(plan.input);
    if (stop || name !== 'agent' || !driver.steering) step.closeInput();
    if (stop) throw new Halt(stop);
    return step;
  }

  async #watch(name: StepName, step: Step): Promise<StepRun> {
    const wasUnwatched = !step.isOurs && !(await step.isRunning());
    const { stop, survivors, isDeleted, wasCutOff } = await new Monitor(
      this.#job,
      this.#watcher,
      name,
      step,
      this.stream,
      !step.isOurs && !wasUnwatched,
    ).watch();
    if (isDeleted) throw new Halt('deleted');
    for (const kind of ['out', 'err'] as const) maskFile(step.path(kind), this.#watcher.env);
    this.survivors.push(...survivors);
    return { step, stop, wasUnwatched, wasCutOff };
  }
}
