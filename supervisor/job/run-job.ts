import { existsSync } from 'node:fs';
import { NOBODY, self } from '../../registry/owners.ts';
import { type Ending, failed, OK } from '../../registry/result.ts';
import { isRemote, isReview } from '../../registry/spec.ts';
import { readIfPresent } from '../../system/files.ts';
import { compareScope } from '../../system/processes/current.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { someOf } from '../../system/text.ts';
import { withGitGuard } from '../../workspace/git-guard.ts';
import { reviewerSettings } from '../plan/review.ts';
import { filesOutOfScope } from '../plan/scope.ts';
import { finishJob, type Outcome, unstartedOutcome } from '../queue/finish.ts';
import { judgeAnswer, judgeVerdict } from './answer.ts';
import { inCheckTurn } from './check-turn.ts';
import { editsCheckout, type Job, type Watcher } from './job.ts';
import { JobCheckout } from './job-checkout.ts';
import { JobWorktree } from './job-worktree.ts';
import { callOf, planCheck, planInvocation, planSetup, reservePort } from './launch.ts';
import { agentEnding } from './outcome.ts';
import { concludeRemote, planRelay } from './remote.ts';
import { agentReport } from './report.ts';
import { Halt, type Interruption, type StepRun, Steps } from './steps.ts';

/**
 * Takes a started job to its result. It goes by the job's files alone, so the same code serves the
 * supervisor that starts a job and whoever finds it half done.
 */
export async function runJob(job: Job, watcher: Watcher): Promise<Interruption | null> {
  const runner = new JobRunner(job, watcher);
  const ending = await runner.run().catch((error: unknown) => {
    if (error instanceof Halt) return error.outcome;
    throw error;
  });
  if (typeof ending === 'string') return ending;
  await finishJob(
    job.run,
    job.id,
    runner.outcome(ending),
    watcher.role === 'starter' ? self() : NOBODY,
  );
  return null;
}

function asReviewer(job: Job): Job {
  return { ...job, spec: { ...job.spec, settings: reviewerSettings(job.spec.settings) } };
}

class JobRunner {
  readonly #job: Job;
  readonly #watcher: Watcher;
  readonly #steps: Steps;
  #report: Partial<Outcome> = {};
  readonly #worktree: JobWorktree;
  readonly #checkout: JobCheckout;

  constructor(job: Job, watcher: Watcher) {
    this.#job = isReview(job.spec) ? asReviewer(job) : job;
    this.#watcher = watcher;
    this.#steps = new Steps(this.#job, watcher);
    // With the author's terms, or a slot made for a review would pass for one that needs no setup.
    this.#worktree = new JobWorktree(job, this.#steps);
    this.#checkout = new JobCheckout(this.#job, watcher, this.#steps);
  }

  async run(): Promise<Ending> {
    if (isRemote(this.#job.spec)) return this.#runRemotely();
    await reservePort(this.#job);
    if (isReview(this.#job.spec)) return this.#review();
    const ran = await this.#checkout.editing(async () =>
      this.#runAgent(this.#steps.hasBegun('agent') ? null : await this.#prepare()),
    );
    const ending = await this.#judge(ran);
    const { check } = this.#job.spec.settings;
    const saving = await this.#worktree.save(ending.status === 'ok' && check !== undefined);
    if (ending.status !== 'ok') return ending;
    if (saving !== OK) return saving;
    const scope = this.#judgeScope();
    if (check === undefined || scope !== OK) return scope;
    const setUp = await this.#setUpAgain();
    const checked = setUp === OK ? await this.#check(check) : setUp;
    // A check that passes may add to the work.
    return checked === OK ? this.#judgeScope() : checked;
  }

  outcome(ending: Ending): Outcome {
    return {
      ...unstartedOutcome(ending),
      files_changed: this.#worktree.files,
      ...this.#report,
      started_at: this.#job.start.started_at,
      survivors: [...(this.#report.survivors ?? []), ...this.#steps.survivors].map(
        ({ pid, name }) => ({ pid, name }),
      ),
      warnings: [
        ...(this.#report.warnings ?? []),
        ...this.#worktree.warnings,
        ...this.#checkout.warnings,
      ],
    };
  }

  /** The worker runs every step. The worktree here is where the job starts from and returns to. */
  async #runRemotely(): Promise<Ending> {
    const job = this.#job;
    if (!this.#steps.hasBegun('agent')) await this.#worktree.make();
    const ran = await this.#steps.run('agent', () => planRelay(job, this.#watcher));
    const { ending, report } = await concludeRemote(job, this.#watcher, ran);
    // A worker knows only what this job changed, and not what the fork did before.
    const saving = await this.#worktree.describeReturned();
    this.#report = { ...report, files_changed: this.#worktree.files };
    const judged = await this.#judge(ending);
    if (judged.status === 'ok' && saving !== OK) return saving;
    // As on this machine, the scope counts before the check.
    const hasAnswered = judged.status === 'ok' || judged.reason === 'check_failed';
    const scope = hasAnswered ? this.#judgeScope() : OK;
    return scope === OK ? judged : scope;
  }

  /** The reviewer reads the worktree as the author left it, so git has work only if that is gone or pooled. */
  async #review(): Promise<Ending> {
    const { worktree, settings } = this.#job.spec;
    const hasBegun = this.#steps.hasBegun('agent');
    if (!hasBegun && worktree && (settings.pool || !existsSync(worktree.path))) {
      await this.#worktree.make();
      await this.#worktree.save(false);
    }
    const ran = await this.#runAgent(hasBegun ? null : await this.#prepareAgent());
    const { ending, review } = judgeVerdict(ran, this.#report);
    this.#report.review = review;
    return ending;
  }

  #judgeScope(): Ending {
    const { fork } = this.#job;
    const files = fork ? filesOutOfScope(fork, this.#worktree.files) : [];
    if (files.length === 0) return OK;
    return failed('out_of_scope', `--may-change does not allow it to change ${someOf(files)}.`);
  }

  /** Everything that comes before the agent. Returns the output of the driver's own preparation. */
  async #prepare(): Promise<string | null> {
    const job = this.#job;
    const { setup } = job.spec.settings;
    const isNewFolder = await this.#worktree.make();
    const { cause } = job.spec;
    const isAsked = (cause?.type === 'follow_up' && cause.runs_setup) || !job.start.lineage.resumes;
    const needsSetup = isNewFolder || isAsked || this.#steps.hasBegun('setup');
    if (setup !== undefined && needsSetup && !this.#worktree.isSetUp) {
      await this.#worktree.beforeSetup();
      const ran = await this.#steps.run('setup', () => planSetup(job, this.#watcher, setup));
      const ending = commandEnding(ran, 'setup_failed', setup);
      await this.#worktree.afterSetup(ending === OK);
      if (ending !== OK) throw new Halt(ending);
    }
    return this.#prepareAgent();
  }

  async #prepareAgent(): Promise<string | null> {
    const job = this.#job;
    const preparation = job.driver.preparation?.(callOf(job, this.#watcher));
    if (!preparation) return null;
    const { step } = await this.#steps.run('prepare', () =>
      planInvocation(job, this.#watcher, preparation),
    );
    return readIfPresent(step.path('out'));
  }

  async #runAgent(prepared: string | null): Promise<Ending> {
    const job = this.#job;
    const plan = () => {
      const invocation = job.driver.invocation(callOf(job, this.#watcher), prepared);
      const planned = planInvocation(job, this.#watcher, invocation);
      const place = { cwd: job.start.cwd, isUsersCheckout: editsCheckout(job.spec) };
      if (!job.spec.worktree && !place.isUsersCheckout) return planned;
      return { ...planned, env: withGitGuard(planned.env, place, job.run.jobPath(job.id, 'bin')) };
    };
    const { step, stop, wasUnwatched } = await this.#steps.run('agent', plan);
    this.#report = agentReport(job, step, this.#steps.stream);

    const { result, fatal, turns } = this.#steps.stream.state;
    const cause = compareScope(step.record.scope) === 'other_boot' ? 'rebooted' : 'supervisor_died';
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

  async #judge(ending: Ending): Promise<Ending> {
    const judged = await judgeAnswer(this.#job, ending, this.#report);
    this.#report.answer = judged.answer;
    this.#report.output = judged.output;
    return judged.ending;
  }

  async #setUpAgain(): Promise<Ending> {
    const { setup } = this.#job.spec.settings;
    const isDue = this.#worktree.needsSetupAgain || this.#steps.hasBegun('setup_again');
    if (setup === undefined || !isDue) return OK;
    const ran = await this.#steps.run('setup_again', () =>
      planSetup(this.#job, this.#watcher, setup),
    );
    const ending = commandEnding(ran, 'setup_failed', setup);
    if (ending === OK) return this.#worktree.afterSetupAgain();
    await this.#worktree.afterCheck(false);
    return ending;
  }

  async #check(command: string): Promise<Ending> {
    const ran = await inCheckTurn(this.#job, this.#watcher, () =>
      this.#steps.run('check', () => planCheck(this.#job, this.#watcher, command)),
    );
    const ending = commandEnding(ran, 'check_failed', command);
    const { step } = ran;
    this.#report.check = {
      command,
      ok: ending === OK,
      exit_code: step.exitCode(),
      output:
        step.tail('out') + (ending === OK ? '' : deletionNote(this.#worktree.deletedForCheck)),
    };
    const saving = await this.#worktree.afterCheck(ending === OK);
    return ending === OK ? saving : ending;
  }
}

function commandEnding(
  { step, stop }: StepRun,
  reason: 'setup_failed' | 'check_failed',
  command: string,
): Ending {
  // A command that was told to stop may exit 0 without having finished.
  if (stop) return stop;
  if (step.exitCode() === 0) return OK;
  const how = describeExit(step.exitCode(), step.signal());
  return failed(reason, `\`${command}\` ${how}. ${step.tail('out')}`.trim());
}

/** It follows the check's output, which is what a retry and a person both read. */
function deletionNote(deleted: string[]): string {
  if (deleted.length === 0) return '';
  return (
    `\n[forks: the check ran without these files, which git ignores and so would not land: ${someOf(deleted)}. ` +
    'Write source with an editing tool, and have --setup or the check make the rest.]'
  );
}
