import { noteLanding, noteMerge } from '../../registry/landing.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { Checker, type Checking } from './checker.ts';
import { Committer, type Committing, type Draft } from './committer.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import { leftOut, type MergeOutcome, type Refusal } from './outcome.ts';
import type { Target } from './target.ts';

export interface Merging extends Checking, Committing {
  isDryRun: boolean;
  /** The attempts that have not been chosen, by name. */
  rivals: ReadonlyMap<string, Refusal>;
}

/** Lands forks on the target, which moves only to a commit that has passed the check. */
export class Merger {
  /** The latest outcome of each fork, in the order in which they were first tried. */
  readonly outcomes = new Map<string, MergeOutcome>();
  readonly committer: Committer;
  readonly checker: Checker;
  readonly #target: Target;
  readonly #worktree: MergeWorktree;
  readonly #options: Merging;

  constructor(target: Target, worktree: MergeWorktree, options: Merging) {
    this.#target = target;
    this.#worktree = worktree;
    this.#options = options;
    this.committer = new Committer(target, worktree, options);
    this.checker = new Checker(target, worktree, options);
  }

  /**
   * Decides the forks up to the first that breaks the check, and returns how many that is. Those
   * after it were merged on top of it, and so must be tried again.
   * @param forks Parents first.
   */
  async land(forks: ForkBranch[]): Promise<number> {
    // If the target moves during the check, the result was never tested, and it starts over.
    for (;;) {
      const before = await this.#target.tip();
      const drafts = await this.#draftAll(forks, before);
      const commits = drafts.filter(({ outcome }) => outcome.kind === 'landed');
      const culprit = await this.checker.findCulprit(before, commits);
      const end = drafts.findIndex(({ fork }) => fork === culprit?.fork);
      const decided = culprit ? [...drafts.slice(0, end), culprit] : drafts;
      if (!(await this.#advance(before, decided))) continue;
      for (const { fork, outcome } of decided) this.outcomes.set(fork.name, outcome);
      return decided.length;
    }
  }

  async #draftAll(forks: ForkBranch[], before: string): Promise<Draft[]> {
    const drafts: Draft[] = [];
    const drafted = new Map<string, MergeOutcome>();
    for (const fork of forks) {
      await this.#worktree.attend();
      const objection = this.#options.rivals.get(fork.name) ?? this.#blockOf(fork, drafted);
      const draft = await this.committer.draft(fork, drafts.at(-1)?.head ?? before, objection);
      drafts.push(draft);
      drafted.set(fork.name, draft.outcome);
    }
    return drafts;
  }

  /** Its branch holds its parents' work, which would land with it. */
  #blockOf(fork: ForkBranch, drafted: Map<string, MergeOutcome>): Refusal | undefined {
    const parent = fork
      .parents()
      .map(({ name }) => drafted.get(name) ?? this.outcomes.get(name))
      .find((outcome) => outcome?.kind === 'left_out');
    if (!parent) return undefined;
    const { name, reason } = parent;
    return reason === 'undecided' || reason === 'superseded'
      ? leftOut(fork, reason, `It comes after ${name}, an attempt that has not been chosen.`)
      : leftOut(fork, 'dependency_failed', `It comes after ${name}, which is left out.`);
  }

  async #advance(before: string, drafts: Draft[]): Promise<boolean> {
    const head = drafts.at(-1)?.head ?? before;
    const recorded = this.#options.isDryRun ? [] : drafts;
    for (const { fork, outcome, tip, squash } of recorded) {
      if (tip && (squash || outcome.kind === 'landed')) noteMerge(fork.run, fork.name, tip, squash);
    }
    if (head !== before && !(await this.#target.advance(before, head))) return false;

    for (const { fork, outcome, tip } of recorded) {
      // It may have been continued during a long check.
      if (!tip || tip !== (await fork.tip())) continue;
      const isUnchanged = outcome.kind === 'already_merged' && outcome.isUnchanged;
      noteLanding(fork.run, fork.name, tip, isUnchanged ? 'unchanged' : 'merged');
    }
    return true;
  }
}
