import { readBase } from '../../registry/bases.ts';
import { mergeTerms, type Terms } from '../../registry/settings.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { checkoutToFillFrom } from '../prepare/fill.ts';
import { confinesChecks } from '../project-command.ts';
import { FORK_VARIABLES } from '../variables.ts';
import type { Draft } from './draft.ts';
import type { CheckFailure, MergeCommand } from './merge-steps.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import { leftOut, type Refusal } from './outcome.ts';
import type { Target } from './target.ts';

export interface Checking {
  /** Undefined for each fork's own, and null for none. */
  check: string | null | undefined;
  /** Undefined for each fork's own. */
  setup: string | undefined;
  isBatch: boolean;
  /** The merge's own flags for the sandbox, on top of the forks'. */
  sandbox: Terms;
}

export interface Check {
  setup: string | undefined;
  check: string;
}

/** Runs the check on drafts, and finds the fork that breaks it. */
export class Checker {
  /** How many commits have been checked. */
  count = 0;
  /** The forks that this merge has landed. A later one must not break their checks either. */
  readonly landed: ForkBranch[] = [];
  readonly #target: Target;
  readonly #worktree: MergeWorktree;
  readonly #options: Checking;
  /** Whether the check passes, for the commits on which it has run. */
  readonly #passes = new Map<string, boolean>();
  /** The settings of the sandboxed forks so far, whose files are in every later commit too. */
  #sandboxed: Terms = {};

  constructor(target: Target, worktree: MergeWorktree, options: Checking) {
    this.#target = target;
    this.#worktree = worktree;
    this.#options = options;
  }

  checkFor({ fork }: ForkBranch): Check | null {
    const { check = fork.latest.settings.check, setup = fork.latest.settings.setup } =
      this.#options;
    return check ? { setup, check } : null;
  }

  /**
   * Checks the last draft, and bisects if that fails. The draft before the one returned has passed.
   * @param drafts Each is made on top of the one before it, and the first on `before`.
   */
  async findCulprit(before: string, drafts: Draft[]): Promise<Draft | null> {
    const concerned = [...this.landed, ...drafts.map(({ branch }) => branch)];
    if (drafts.length === 0 || !concerned.some((branch) => this.checkFor(branch))) return null;
    const headAfter = (count: number) => drafts[count - 1]?.head ?? before;
    const tryFirst = (count: number) =>
      this.#try(
        headAfter(count),
        drafts.slice(0, count).map(({ branch }) => branch),
      );

    let [good, bad] = [0, drafts.length];
    let failure = await tryFirst(bad);
    while (failure && bad - good > 1) {
      const middle = Math.floor((good + bad) / 2);
      const found = await tryFirst(middle);
      if (found) [bad, failure] = [middle, found];
      else good = middle;
    }
    const culprit = drafts[good];
    if (!failure || !culprit) return null;
    const head = headAfter(good);
    return { branch: culprit.branch, head, outcome: await this.#refusal(culprit, head, failure) };
  }

  async #refusal(
    { branch: fork, head }: Draft,
    before: string,
    failure: CheckFailure,
  ): Promise<Refusal> {
    const files = await this.#target.repo.changedFiles(before, head);
    const { reason, detail, output } = failure;
    const refusal = { ...leftOut(fork, reason, detail, files), output };
    // A check of the fork's own task is expected to fail without the fork.
    const isOwnCheck = FORK_VARIABLES.test(failure.command);
    if (reason === 'timeout' || isOwnCheck || (await this.#passesAlone(before, fork)))
      return refusal;
    // Paying a fork to mend what it did not break would be a waste.
    const explained = `${detail} ${this.#target.branch} fails without this fork too.`;
    return { ...refusal, reason_detail: explained, isResolvable: false };
  }

  async #passesAlone(commit: string, fork: ForkBranch): Promise<boolean> {
    return this.#passes.get(commit) ?? (await this.#try(commit, [fork])) === null;
  }

  async #try(commit: string, forks: ForkBranch[]): Promise<CheckFailure | null> {
    this.count++;
    const settings = [...this.landed, ...forks].map(({ fork }) => fork.latest.settings);
    this.#sandboxed = mergeTerms(this.#sandboxed, ...settings.filter(confinesChecks));
    const all = [...this.#withOtherChecks(forks), ...forks];
    const setups = this.#commands('setup', all);
    const failure =
      (await this.#worktree.prepare({ commit, setups, ...this.#copiesFor(all) })) ??
      (await this.#worktree.steps.try(this.#commands('check', all)));
    this.#passes.set(commit, failure === null);
    return failure;
  }

  #copiesFor(forks: ForkBranch[]): { checkout: Git; copy: string[] } {
    const { repo } = this.#target;
    const copy = new Set(forks.flatMap(({ fork }) => fork.latest.settings.copy ?? []));
    const [first] = forks;
    const trainedIn = first && readBase(first.run, first.fork.latest.base)?.profile.cwd;
    return { checkout: checkoutToFillFrom(repo, trainedIn), copy: [...copy] };
  }

  /** Of the forks that have landed, one for each check that is about the whole project and that these lack. */
  #withOtherChecks(forks: ForkBranch[]): ForkBranch[] {
    const checkOf = (fork: ForkBranch) => this.checkFor(fork)?.check ?? '';
    const byCheck = new Map(this.landed.map((fork) => [checkOf(fork), fork]));
    for (const check of ['', ...forks.map(checkOf)]) byCheck.delete(check);
    return [...byCheck].flatMap(([check, fork]) => (FORK_VARIABLES.test(check) ? [] : fork));
  }

  /** What is alike for several forks runs once. */
  #commands(step: MergeCommand['step'], forks: ForkBranch[]): MergeCommand[] {
    const commands = new Map<string, MergeCommand>();
    const terms = mergeTerms(this.#sandboxed, this.#options.sandbox);
    const confinement = confinesChecks(terms) ? terms : null;
    for (const fork of forks) {
      const command = this.checkFor(fork)?.[step];
      if (command === undefined) continue;
      const { subfolder } = fork.worktree;
      const owner = !this.#options.isBatch || FORK_VARIABLES.test(command) ? fork : null;
      const key = JSON.stringify([command, subfolder, owner?.name]);
      commands.set(key, { step, command, subfolder, fork: owner, confinement });
    }
    return [...commands.values()];
  }
}
