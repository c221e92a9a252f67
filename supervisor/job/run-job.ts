import { existsSync } from 'node:fs';
import { messageOf } from '../../registry/errors.ts';
import { NOBODY } from '../../registry/markers.ts';
import { type Ending, failed } from '../../registry/result.ts';
import { readStop, type StepName } from '../../registry/running.ts';
import { finishJob, type Outcome, unstartedOutcome } from '../finish.ts';
import { self } from '../owners.ts';
import { compareScope } from '../processes/current.ts';
import type { ProcessInfo } from '../processes/platform.ts';
import type { Host, Job } from './job.ts';
import { type Plan, planAgent } from './launch.ts';
import { Monitor } from './monitor.ts';
import { agentEnding } from './outcome.ts';
import { agentReport } from './report.ts';
import { Step } from './step.ts';
import { AgentStream } from './stream.ts';

/** Why a job was left without a result. */
export type Unfinished = 'deleted' | 'needs_queue' | 'needs_supervisor';

/**
 * Takes a started job to its result. It goes by the job's files alone, so the same code serves the
 * supervisor that starts a job and whoever finds it half done.
 */
export async function runJob(job: Job, host: Host): Promise<Unfinished | null> {
  const runner = new Runner(job, host);
  const ending = await runner.runAgent();
  if (typeof ending === 'string') return ending;
  await finishJob(
    job.run,
    job.id,
    runner.outcome(ending),
    host.role === 'starter' ? self() : NOBODY,
  );
  return null;
}

interface StepRun {
  step: Step;
  stop: Ending | null;
  /** It had ended before we came to it. */
  wasUnwatched: boolean;
}

class Runner {
  readonly #job: Job;
  readonly #host: Host;
  readonly #stream: AgentStream;
  readonly #survivors: ProcessInfo[] = [];
  #agent: Step | null = null;

  constructor(job: Job, host: Host) {
    this.#job = job;
    this.#host = host;
    this.#stream = new AgentStream(job, host.env);
  }

  async runAgent(): Promise<Ending | Unfinished> {
    const ran = await this.#runStep('agent', () => planAgent(this.#job, this.#host));
    if (typeof ran === 'string' || !('step' in ran)) return ran;

    const { step, stop, wasUnwatched } = ran;
    const { result, fatal, turns } = this.#stream.tally;
    const cause = compareScope(step.record.scope) === 'other_boot' ? 'rebooted' : 'supervisor_died';
    this.#agent = step;
    return agentEnding({
      result,
      fatal,
      turns,
      stop,
      exitCode: step.exitCode(),
      signal: step.signal(),
      stderr: step.tail('err'),
      unwatched: wasUnwatched ? cause : null,
    });
  }

  outcome(ending: Ending): Outcome {
    const survivors = this.#survivors.map(({ pid, name }) => ({ pid, name }));
    const report = this.#agent && agentReport(this.#job, this.#agent, this.#stream);
    return {
      ...unstartedOutcome(ending),
      ...report,
      survivors,
      started_at: this.#job.start.started_at,
    };
  }

  /** Watches the step if it has begun, and otherwise starts it. An ending means it never ran. */
  async #runStep(name: StepName, plan: () => Plan): Promise<StepRun | Ending | Unfinished> {
    const earlier = Step.attach(this.#job.run, this.#job.id, name);
    if (earlier) {
      const ran = await this.#watch(earlier);
      if (ran === 'deleted' || earlier.hasBegun()) return ran;
    }

    const stop = readStop(this.#job.run, this.#job.id);
    if (stop) return stop;
    if (this.#host.role !== 'starter') return 'needs_queue';
    const step = await this.#start(name, plan);
    return step instanceof Step ? this.#watch(step) : step;
  }

  async #start(name: StepName, makePlan: () => Plan): Promise<Step | Ending> {
    const { run, id, start } = this.#job;
    if (!existsSync(start.cwd)) return failed('spawn_failed', `The folder ${start.cwd} is gone.`);
    try {
      const plan = makePlan();
      const step = await Step.launch(run, id, name, plan);
      // A killer asks first and then looks for steps. We record first and then look for a request.
      const stop = readStop(run, id);
      if (!stop) step.begin(plan.input);
      if (stop || !plan.keepsInputOpen) step.closeInput();
      return stop ?? step;
    } catch (error) {
      return failed('spawn_failed', `Could not start the ${name}: ${messageOf(error)}`);
    }
  }

  async #watch(step: Step): Promise<StepRun | 'deleted'> {
    const wasUnwatched = !step.isOurs && !(await step.isRunning());
    const monitor = new Monitor(this.#job, this.#host, step, this.#stream);
    const { stop, survivors, isDeleted } = await monitor.watch();
    this.#survivors.push(...survivors);
    return isDeleted ? 'deleted' : { step, stop, wasUnwatched };
  }
}
