import { failed } from '../../registry/result.ts';
import { messageOf } from '../../system/errors.ts';
import { describeWork, generatedWarnings } from '../../workspace/describe.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import { removeSandboxPlaceholders } from '../../workspace/placeholders.ts';
import { prepareWorktree } from '../../workspace/prepare/fork-worktree.ts';
import { commitCheckEdits, commitLeftovers } from '../../workspace/save.ts';
import type { Job } from './job.ts';
import { Halt, type Steps } from './steps.ts';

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
  async save(hasCheck: boolean): Promise<void> {
    if (!this.#job.spec.worktree) return;
    await this.#afterAgent('Its work is still in the worktree, but not committed', async (fork) => {
      const isBeforeCheck = !this.#steps.hasBegun('check');
      if (this.#job.spec.settings.sandbox) removeSandboxPlaceholders(this.#job.start.cwd);
      if (isBeforeCheck) await commitLeftovers(fork, this.#job.id);
      await this.#describe(fork);
      this.#aboutGenerated = await generatedWarnings(fork);
      if (hasCheck && isBeforeCheck && this.#tracksGenerated()) {
        await fork.generated.beforeStep(this.#named('check'));
      }
    });
  }

  /** A check that failed may have stopped half way, so only one that passed adds to the work. */
  async afterCheck(hasPassed: boolean): Promise<void> {
    if (!this.#tracksGenerated() || this.files === null) return;
    await this.#afterAgent('What its check wrote counts as uncommitted work', async (fork) => {
      await fork.generated.afterStep(this.#named('check'));
      if (hasPassed && (await commitCheckEdits(fork, this.#job.id))) await this.#describe(fork);
      this.#aboutGenerated = await generatedWarnings(fork);
    });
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

  /** The work is done and in the worktree, so a failure is only a warning. */
  async #afterAgent(consequence: string, work: (fork: ForkBranch) => Promise<void>): Promise<void> {
    try {
      await this.#steps.runGit('save', work);
    } catch (error) {
      const cause = error instanceof Halt ? 'git was still at work.' : messageOf(error);
      this.#troubles.push(`${consequence}: ${cause}`);
      if (error instanceof Halt) throw error;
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
