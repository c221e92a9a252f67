import { join, relative, resolve, sep } from 'node:path';
import { withoutLinks } from '../../registry/checkout.ts';
import { presentWorktree, slotOf } from '../../registry/pool.ts';
import { type Ending, failed, OK } from '../../registry/result.ts';
import { writeStart } from '../../registry/running.ts';
import type { Worktree } from '../../registry/spec.ts';
import { updateWork } from '../../registry/work.ts';
import { messageOf, orNull } from '../../system/errors.ts';
import { someOf } from '../../system/text.ts';
import { takeSlot } from '../../workspace/clean/slots.ts';
import { describeWork, generatedWarnings } from '../../workspace/describe.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import {
  deleteIgnored,
  readPrepared,
  recordPrepared,
  unpreparedFiles,
} from '../../workspace/ignored.ts';
import { removeSandboxPlaceholders } from '../../workspace/placeholders.ts';
import {
  offerForReuse,
  prepareForCheck,
  prepareWorktree,
} from '../../workspace/prepare/fork-worktree.ts';
import { commitCheckEdits, commitLeftovers } from '../../workspace/save.ts';
import { listSubmodules } from '../../workspace/submodules.ts';
import type { Job } from './job.ts';
import { Halt, type Steps } from './steps.ts';

const NOT_COMMITTED = 'Its work is still in the worktree, but not committed';
const NOT_READ = 'Its work is committed, but could not be read';

/** The git work between a job's other steps. For a job without a worktree there is none. */
export class JobWorktree {
  /** What the fork has changed. Null until that is saved. */
  files: string[] | null = null;
  /** Set by `save`: what the setup made no longer holds, so it must run before the check. */
  needsSetupAgain = false;
  /** The ignored files that `save` took away from the check. */
  deletedForCheck: string[] = [];
  /** Set by `make`: the same setup has run in its slot, for another fork. */
  isSetUp = false;
  #isNew = false;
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
    const { spec } = this.#job;
    if (!spec.worktree) return false;
    await this.#enterSlot(spec.worktree);
    if (this.#steps.hasBegun('setup')) return false;
    const prepared = await this.#beforeAgent('checkout', async (fork) => {
      const { needsSetup, folder, warnings } = await prepareWorktree(fork, spec);
      const isReady = needsSetup ? spec.settings.setup === undefined : !readPrepared(fork.git);
      if (isReady) await recordPrepared(fork.git);
      this.#isNew = folder === 'new';
      this.isSetUp = folder === 'reused' && !needsSetup;
      if (this.#isNew && spec.settings.setup === undefined) await offerForReuse(fork, spec);
      return { needsSetup, warnings };
    });
    this.#troubles.push(...prepared.warnings);
    return prepared.needsSetup;
  }

  /** Choosing a slot takes git, so it is done here and not when the job leaves the queue. */
  async #enterSlot(worktree: Worktree): Promise<void> {
    const { run, id, spec, start } = this.#job;
    if (spec.settings.pool && !slotOf(run, spec.name))
      await this.#beforeAgent('checkout', (fork) => takeSlot(fork, start.slot));
    const cwd = join(presentWorktree(run, spec.name, worktree).path, worktree.subfolder);
    if (cwd === start.cwd) return;
    start.cwd = cwd;
    writeStart(run, id, start);
  }

  async beforeSetup(): Promise<void> {
    if (!this.#job.spec.worktree || this.#steps.hasBegun('setup')) return;
    await this.#beforeAgent('checkout', async (fork) => {
      // What an earlier job has left must not pass for the setup's own.
      if (readPrepared(fork.git)) await deleteIgnored(fork.git, await unpreparedFiles(fork.git));
      if (this.#tracksGenerated()) await fork.generated.beforeStep(this.#named('setup'));
    });
  }

  /** As a save, which also runs for a job that is being ended. */
  async afterSetup(hasPassed: boolean): Promise<void> {
    if (!this.#job.spec.worktree) return;
    await this.#beforeAgent('save', async (fork) => {
      await fork.assertUsable();
      await fork.generated.afterStep(this.#named('setup'));
      if (hasPassed) await recordPrepared(fork.git);
      if (hasPassed && this.#isNew) await offerForReuse(fork, this.#job.spec);
    });
  }

  /** However the agent ended. It comes before the check, whose output is not the fork's work. */
  async save(hasCheck: boolean): Promise<Ending> {
    const { run, id, spec, start } = this.#job;
    if (!spec.worktree) return OK;
    const isBeforeCheck = !this.#steps.hasBegun('setup_again') && !this.#steps.hasBegun('check');
    let conflicts: string[] = [];
    let isCommitted = !isBeforeCheck;
    const consequence = () => (isCommitted ? NOT_READ : NOT_COMMITTED);
    const ending = await this.#afterAgent(consequence, async (fork) => {
      if (spec.settings.sandbox) removeSandboxPlaceholders(start.cwd);
      if (isBeforeCheck) conflicts = await commitLeftovers(fork, id, this.#editedIn(fork.git.cwd));
      isCommitted = conflicts.length === 0;
      await this.#describe(fork);
      this.#aboutGenerated = await generatedWarnings(fork);
      if (hasCheck && isBeforeCheck && isCommitted) await this.#beforeCheck(fork);
    });
    // The step may have failed before it could record that there is work to keep.
    if (!isCommitted) orNull(() => updateWork(run, spec.name, { state: 'unsaved' }));
    if (conflicts.length === 0) return ending;
    return failed('save_failed', `${NOT_COMMITTED}: conflicts are left in ${someOf(conflicts)}.`);
  }

  async #beforeCheck(fork: ForkBranch): Promise<void> {
    const { spec } = this.#job;
    const { needsSetup, deleted } = await prepareForCheck(fork, spec, this.files ?? []);
    this.needsSetupAgain = needsSetup && spec.settings.setup !== undefined;
    this.deletedForCheck = deleted;
    if (needsSetup && !this.needsSetupAgain) await recordPrepared(fork.git);
    if (!this.#tracksGenerated()) return;
    // The commit has taken everything, except what lies in a submodule.
    const isAllSaved = !needsSetup && (await listSubmodules(fork.git)).length === 0;
    if (isAllSaved) fork.generated.beforeStepOnSavedWork(this.#named('check'));
    else await fork.generated.beforeStep(this.#named('check'));
  }

  async afterSetupAgain(): Promise<Ending> {
    if (this.#steps.hasBegun('check')) return OK;
    return this.#afterAgent(
      () => NOT_READ,
      (fork) => recordPrepared(fork.git),
    );
  }

  #editedIn(worktree: string): string[] {
    const paths = [...this.#steps.stream.state.edited].map((path) =>
      resolve(this.#job.start.cwd, path),
    );
    return paths.flatMap(
      (path) => orNull(() => relative(worktree, withoutLinks(path)).replaceAll(sep, '/')) ?? [],
    );
  }

  /** A check that failed may have stopped half way, so only one that passed adds to the work. */
  async afterCheck(hasPassed: boolean): Promise<Ending> {
    if (!this.#tracksGenerated()) return OK;
    const consequence = () => 'What its check wrote counts as uncommitted work';
    return this.#afterAgent(consequence, async (fork) => {
      await fork.assertUsable();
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
