import { type Ending, failed, OK } from '../../registry/result.ts';
import { updateWork } from '../../registry/work.ts';
import { messageOf, orNull } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import { describeWork, generatedWarnings } from '../../workspace/describe.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import { removeSandboxPlaceholders } from '../../workspace/placeholders.ts';
import { prepareWorktree } from '../../workspace/prepare/fork-worktree.ts';
import { commitCheckEdits, commitLeftovers } from '../../workspace/save.ts';
import type { Job } from './job.ts';
import { Halt, type Steps } from './steps.ts';

const NOT_COMMITTED = 'Its work is still in the worktree, but not committed';
const NOT_READ = 'Its work is committed, but could not be read';

/** The git work between a job's other steps. For a job without a worktree there is none. */
export class JobWorktree {
  /** What the fork has changed. Null until that is saved. */
  files: string[] | null = null;
  readonly #job: Job;
  readonly #steps: Steps;
  readonly #troubles: string[] = [];
  #aboutWork: string[] = [];
  #aboutGenerated: string[] = [];

  constructor(job: Job, steps: Steps) {
    this.#job = job;
    this.#steps = steps;
  }

  get warnings(): string[] {
    return [...this.#aboutWork, ...this.#troubles, ...this.#aboutGenerated];
  }

  /** Returns whether the worktree needs its setup command. */
  async make(): Promise<boolean> {
    if (!this.#job.spec.worktree || this.#steps.hasBegun('setup')) return false;
    const prepared = await this.#beforeAgent('checkout', (fork) =>
      prepareWorktree(fork, this.#job.spec),
    );
    this.#troubles.push(...prepared.warnings);
    return prepared.needsSetup;
  }

  async beforeSetup(): Promise<void> {
    if (!this.#tracksGenerated() || this.#steps.hasBegun('setup')) return;
    await this.#beforeAgent('checkout', (fork) => fork.generated.beforeStep(this.#named('setup')));
  }

  /** As a save, which also runs for a job that is being ended. */
  async afterSetup(): Promise<void> {
    if (!this.#tracksGenerated()) return;
    await this.#beforeAgent('save', (fork) => fork.generated.afterStep(this.#named('setup')));
  }

  /** However the agent ended. It comes before the check, whose output is not the fork's work. */
  async save(hasCheck: boolean): Promise<Ending> {
    const { run, id, spec, start } = this.#job;
    if (!spec.worktree) return OK;
    const isBeforeCheck = !this.#steps.hasBegun('check');
    let conflicts: string[] = [];
    let isCommitted = !isBeforeCheck;
    const consequence = () => (isCommitted ? NOT_READ : NOT_COMMITTED);
    const ending = await this.#afterAgent(consequence, async (fork) => {
      if (spec.settings.sandbox) removeSandboxPlaceholders(start.cwd);
      if (isBeforeCheck) conflicts = await commitLeftovers(fork, id);
      isCommitted = conflicts.length === 0;
      await this.#describe(fork);
      this.#aboutGenerated = await generatedWarnings(fork);
      if (hasCheck && isBeforeCheck && isCommitted && this.#tracksGenerated()) {
        await fork.generated.beforeStep(this.#named('check'));
      }
    });
    // The step may have failed before it could record that there is work to keep.
    if (!isCommitted) orNull(() => updateWork(run, spec.name, { state: 'unsaved' }));
    if (conflicts.length === 0) return ending;
    return failed('save_failed', `${NOT_COMMITTED}: conflicts are left in ${someOf(conflicts)}.`);
  }

  /** A check that failed may have stopped half way, so only one that passed adds to the work. */
  async afterCheck(hasPassed: boolean): Promise<Ending> {
    if (!this.#tracksGenerated()) return OK;
    const consequence = () => 'What its check wrote counts as uncommitted work';
    return this.#afterAgent(consequence, async (fork) => {
      await fork.generated.afterStep(this.#named('check'));
      if (hasPassed && (await commitCheckEdits(fork, this.#job.id))) await this.#describe(fork);
      this.#aboutGenerated = await generatedWarnings(fork);
    });
  }

  /** For a remote job, whose worker has done the saving. */
  async describeReturned(): Promise<Ending> {
    const { spec } = this.#job;
    if (!spec.worktree) return OK;
    try {
      this.files = (await this.#steps.runGit('save', (fork) => describeWork(fork, spec))).files;
      return OK;
    } catch (error) {
      // A halt with an ending would drop the worker's report, and the cost in it.
      if (error instanceof Halt && typeof error.outcome === 'string') throw error;
      return failed('save_failed', `${NOT_READ}: ${causeOf(error)}`);
    }
  }

  async #describe(fork: ForkBranch): Promise<void> {
    const { files, warnings } = await describeWork(fork, this.#job.spec);
    this.files = files;
    this.#aboutWork = warnings;
  }

  /** Nothing is paid for yet, so a failure ends the job. */
  #beforeAgent<T>(step: 'checkout' | 'save', work: (fork: ForkBranch) => Promise<T>): Promise<T> {
    return this.#steps.runGit(step, work).catch((error: unknown) => {
      if (error instanceof Halt) throw error;
      throw new Halt(failed('setup_failed', `Could not make the worktree: ${messageOf(error)}`));
    });
  }

  /** A failure is a warning too, for a job that has another reason not to be `ok`. */
  async #afterAgent(
    consequence: () => string,
    work: (fork: ForkBranch) => Promise<void>,
  ): Promise<Ending> {
    try {
      await this.#steps.runGit('save', work);
      return OK;
    } catch (error) {
      const trouble = `${consequence()}: ${causeOf(error)}`;
      this.#troubles.push(trouble);
      if (error instanceof Halt) throw error;
      return failed('save_failed', trouble);
    }
  }

  #tracksGenerated(): boolean {
    const { worktree, settings } = this.#job.spec;
    return worktree !== null && !settings.keep_generated;
  }

  #named(step: 'setup' | 'check'): string {
    return `${this.#job.id} ${step}`;
  }
}

function causeOf(error: unknown): string {
  return error instanceof Halt ? 'git was still at work.' : messageOf(error);
}
