// `merge --apply`: the target is the user's files, as a snapshot, and no branch moves.

import { checkoutTop, mainCheckoutTop } from '../../registry/checkout.ts';
import { WORKING_TREE } from '../../registry/landing.ts';
import { ForksError } from '../../system/errors.ts';
import { quoteForShell } from '../../system/shell-quote.ts';
import { oneLine } from '../../system/text.ts';
import { withPatchFile } from '../change.ts';
import { withRepoLock } from '../folders.ts';
import type { Git } from '../git.ts';
import { snapshotWorkingTree } from '../snapshot.ts';
import type { Target } from './target.ts';

/** Holds the files as they were before and after the latest apply, so that it can be undone. */
const APPLIED_REF = 'refs/forks/applied';

export class WorkingTreeTarget implements Target {
  readonly branch = WORKING_TREE;
  readonly repo: Git;
  readonly #checkout: Git;
  readonly #isDryRun: boolean;
  readonly #before: string;
  #tip: string;

  private constructor(repo: Git, checkout: Git, snapshot: string, isDryRun: boolean) {
    this.repo = repo;
    this.#checkout = checkout;
    this.#isDryRun = isDryRun;
    this.#before = snapshot;
    this.#tip = snapshot;
  }

  static async open(repo: Git, cwd: string, isDryRun: boolean): Promise<WorkingTreeTarget> {
    const isCalledInside = mainCheckoutTop(cwd) === mainCheckoutTop(repo.cwd);
    const checkout = repo.at((isCalledInside && checkoutTop(cwd)) || repo.cwd);
    if ((await checkout.run('ls-files', '--unmerged')) !== '') {
      throw new ForksError(
        'checkout_dirty',
        `${checkout.cwd} has open conflicts.`,
        'Mend them, and run the command again.',
      );
    }
    const { commit } = await snapshotWorkingTree(checkout);
    return new WorkingTreeTarget(repo, checkout, commit, isDryRun);
  }

  async tip(): Promise<string> {
    return this.#tip;
  }

  async advance(from: string, to: string): Promise<boolean> {
    if (!this.#isDryRun) await withRepoLock(this.repo, () => this.#write(from, to));
    this.#tip = to;
    return true;
  }

  /** A shell command that takes out what has been applied, and keeps later edits. Null if nothing was. */
  undoCommand(): string | null {
    if (this.#isDryRun || this.#tip === this.#before) return null;
    const git = `git -C ${quoteForShell(this.#checkout.cwd)}`;
    return `${git} diff-tree --patch --binary ${this.#tip} ${this.#before} | ${git} apply`;
  }

  /** `git apply` first tries every file, and changes none if the user has just edited those lines. */
  async #write(from: string, to: string): Promise<void> {
    // Stopped half way, git would leave some of the files changed.
    const checkout = this.#checkout.limited({ signal: undefined });
    await checkout.run('update-ref', '--create-reflog', APPLIED_REF, to);
    const { ok, stderr } = await withPatchFile(checkout, [from, to], (patch) =>
      checkout.try('apply', '--whitespace=nowarn', patch),
    );
    if (ok) return;
    throw new ForksError(
      'checkout_dirty',
      `The work could not be put into ${checkout.cwd}: ${oneLine(stderr, 500)}`,
      `If you edited those files meanwhile, run the command again. The commit ${this.#before} has your files as they were.`,
    );
  }
}
