import { existsSync } from 'node:fs';
import { checkoutTop } from '../../registry/checkout.ts';
import { digest } from '../../system/digest.ts';
import { messageOf } from '../../system/errors.ts';
import { touch } from '../../system/files.ts';
import { someOf } from '../../system/text.ts';
import type { Git } from '../../workspace/git.ts';
import { keepUncommitted, lostUncommitted } from '../../workspace/uncommitted.ts';
import { endEditTurn, takeEditTurn } from './check-turn.ts';
import { editsCheckout, type Job, type Watcher } from './job.ts';
import { type GitStep, Halt, type Steps } from './steps.ts';

/** In the job's folder, once a ref has the checkout's uncommitted work. */
const KEPT = 'uncommitted.kept';

/** Protects the user's work, and siblings' checks, from a fork that edits the checkout itself. */
export class JobCheckout {
  readonly warnings: string[] = [];
  readonly #job: Job;
  readonly #watcher: Watcher;
  readonly #steps: Steps;
  readonly #ref: string;

  constructor(job: Job, watcher: Watcher, steps: Steps) {
    this.#job = job;
    this.#watcher = watcher;
    this.#steps = steps;
    this.#ref = `refs/forks/uncommitted/${digest(`${job.id} ${job.spec.created_at}`, 12)}`;
  }

  /** @param edit Runs the setup and the agent. */
  async editing<T>(edit: () => Promise<T>): Promise<T> {
    if (!editsCheckout(this.#job.spec)) return edit();
    if (!this.#steps.hasBegun('agent') && this.#watcher.role === 'starter') await this.#begin();
    const outcome = await edit().catch(async (error: unknown) => {
      // Without an ending, somebody else goes on with the job.
      if (error instanceof Halt && typeof error.outcome !== 'string') await this.#end();
      throw error;
    });
    await this.#end();
    return outcome;
  }

  async #begin(): Promise<void> {
    const { run, id } = this.#job;
    await takeEditTurn(this.#job);
    if (existsSync(run.jobPath(id, KEPT))) return;
    await this.#runGit('checkout', 'No copy of your uncommitted work was kept', async (git) => {
      if (await keepUncommitted(git, this.#ref)) touch(run.jobPath(id, KEPT));
    });
  }

  async #end(): Promise<void> {
    const { run, id } = this.#job;
    endEditTurn(this.#job);
    if (!existsSync(run.jobPath(id, KEPT))) return;
    const trouble = `${this.#ref} has your uncommitted work, but could not be compared`;
    await this.#runGit('save', trouble, async (git) => {
      const lost = await lostUncommitted(git, this.#ref);
      if (lost.length === 0) return;
      this.warnings.push(
        `Uncommitted work was deleted or overwritten while this fork ran: ${someOf(lost, 20)}. ` +
          `If that was not meant, \`git restore --source=${this.#ref} -- FILE\` puts a file back as it was.`,
      );
    });
  }

  async #runGit(step: GitStep, trouble: string, work: (git: Git) => Promise<void>) {
    const top = checkoutTop(this.#job.start.cwd);
    if (top === null) return;
    await this.#steps.runGitIn(top, step, work).catch((error: unknown) => {
      if (error instanceof Halt) throw error;
      this.warnings.push(`${trouble}: ${messageOf(error)}`);
    });
  }
}
