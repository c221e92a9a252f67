// One call of `merge`. It keeps no progress of its own, so another takes up where it ended.

import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import { noteLanding, WORKING_TREE } from '../../registry/landing.ts';
import { plural } from '../../system/text.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Check, Checking } from './checker.ts';
import { Checker } from './checker.ts';
import type { Draft, Drafting } from './draft.ts';
import { Drafter } from './draft.ts';
import { recordLandings } from './landings.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import type { MergeOutcome, Refusal } from './outcome.ts';
import { leftOut } from './outcome.ts';
import type { Target } from './target.ts';
import { commitWarnings, uncommittedWarnings } from './warnings.ts';

/** What `--resolve` asks of a fork that cannot land. */
export interface Resolution {
  branch: ForkBranch;
  /** Null if it is resolving already, and need only be waited for. */
  refusal: Refusal | null;
  target: string;
  /** The commit that it is to catch up with. */
  onto: string;
  check: Check | null;
}

export interface MergeOptions extends Checking, Drafting {
  isDryRun: boolean;
  /** The forks that must stay out unless they have landed, such as attempts that were not chosen. */
  objections: ReadonlyMap<string, Refusal>;
  /** Returns when the fork has finished. `problem` says why it could not be asked. */
  resolve?(resolution: Resolution): Promise<{ warnings: string[]; problem?: string }>;
  progress?(progress: { message: string; done: number; total: number }): void;
}

export interface MergeReport {
  outcomes: MergeOutcome[];
  checks: number;
  warnings: string[];
  /** After a rebuild that moved the branch: the ref that keeps its old tip. */
  previous?: string;
}

/** Lands forks on the target, which moves only to a commit that has passed the check. */
export class MergeQueue {
  readonly #target: Target;
  readonly #options: MergeOptions;
  readonly #branches: ForkBranch[];
  readonly #worktree: MergeWorktree;
  readonly #drafter: Drafter;
  readonly #checker: Checker;
  /** The latest outcome of each fork, in the order in which they were first tried. */
  readonly #outcomes = new Map<string, MergeOutcome>();
  readonly #warnings: string[] = [];

  /** @param branches Parents first. */
  constructor(
    worktree: MergeWorktree,
    target: Target,
    branches: ForkBranch[],
    options: MergeOptions,
  ) {
    this.#target = target;
    this.#options = options;
    this.#branches = branches;
    this.#worktree = worktree;
    this.#drafter = new Drafter(target, this.#worktree, options);
    this.#checker = new Checker(target, this.#worktree, options);
  }

  async landAll(): Promise<MergeReport> {
    const { isBatch, signs } = this.#options;
    const { repo } = this.#target;
    const before = await this.#target.tip();
    if (isBatch) await this.#landInBatches();
    for (const branch of this.#branches) {
      if (!isBatch || this.#deservesOwnTurn(branch)) await this.#landAlone(branch);
    }

    const landed = { before, after: await this.#target.tip(), signs };
    const notLeftOut = this.#branches.filter(
      ({ name }) => this.#outcomes.get(name)?.kind !== 'left_out',
    );
    const warnings = [
      ...(this.#target.branch === WORKING_TREE
        ? []
        : await commitWarnings(repo, landed, this.#drafter.signingProblem)),
      ...this.#warnings,
      ...(await uncommittedWarnings(notLeftOut)),
    ];
    return { outcomes: [...this.#outcomes.values()], checks: this.#checker.count, warnings };
  }

  /** Batches shrink as bad forks turn up, since bisecting pays only while those are rare. */
  async #landInBatches(): Promise<void> {
    const total = this.#branches.length;
    for (let done = 0, failures = 0; done < total; ) {
      const batch = this.#branches.slice(done, done + Math.ceil(total / Math.max(failures, 1)));
      this.#report(`Merging ${plural(batch.length, 'fork')}`);
      const decided = await this.#land(batch);
      if (decided < batch.length) failures++;
      done += decided;
    }
  }

  /** After a batch: it may resolve what kept it out, or the fork that it waits for may have. */
  #deservesOwnTurn({ name }: ForkBranch): boolean {
    const outcome = this.#outcomes.get(name);
    if (!this.#options.resolve || outcome?.kind !== 'left_out') return false;
    return outcome.isResolvable || outcome.reason === 'dependency_failed';
  }

  /** Each fork resolves against the target as it is now. Two at once would conflict all over again. */
  async #landAlone(branch: ForkBranch): Promise<void> {
    const { resolve } = this.#options;
    const { run, name } = branch;
    const first = await this.#try(branch);
    if (first?.kind !== 'left_out' || !first.isResolvable || !resolve) return;

    this.#report(`Resolving ${name}`);
    const head = await this.#target.tip();
    const onto = await this.#drafter.withLaunchCommits(branch, head);
    const { warnings, problem } = await resolve({
      branch,
      refusal: isStillResolving(existingFork(run, name)) ? null : first,
      target: this.#target.branch,
      onto: typeof onto === 'string' ? onto : head,
      check: this.#checker.checkFor(branch),
    });
    this.#warnings.push(...warnings);
    if (problem !== undefined) {
      const detail = `${first.reason_detail} It could not be asked to mend that: ${problem}`;
      this.#outcomes.set(name, { ...first, reason_detail: detail, isResolvable: false });
      return;
    }
    const second = await this.#try(branch);
    if (second) this.#outcomes.set(name, afterResolving(first, second));
  }

  async #try(branch: ForkBranch): Promise<MergeOutcome | undefined> {
    this.#report(`Merging ${branch.name}`);
    await this.#land([branch]);
    return this.#outcomes.get(branch.name);
  }

  /**
   * Decides the forks up to the first that breaks the check, and returns how many that is. Those
   * after it were merged on top of it, and so must be tried again.
   */
  async #land(branches: ForkBranch[]): Promise<number> {
    // If the target moves during the check, the result was never tested, and it starts over.
    for (;;) {
      const before = await this.#target.tip();
      const drafts = await this.#draftAll(branches, before);
      const commits = drafts.filter(({ outcome }) => outcome.kind === 'landed');
      const culprit = await this.#checker.findCulprit(before, commits);
      const end = drafts.findIndex(({ branch }) => branch === culprit?.branch);
      const decided = culprit ? [...drafts.slice(0, end), culprit] : drafts;
      if (!(await this.#advance(before, decided))) continue;
      for (const { branch, outcome } of decided) {
        this.#outcomes.set(branch.name, outcome);
        if (outcome.kind === 'landed') this.#checker.landed.push(branch);
      }
      return decided.length;
    }
  }

  async #draftAll(branches: ForkBranch[], before: string): Promise<Draft[]> {
    const drafts: Draft[] = [];
    const outcomes = new Map(this.#outcomes);
    for (const branch of branches) {
      await this.#worktree.attend();
      const objection =
        this.#options.objections.get(branch.name) ?? missingParent(branch, outcomes);
      const draft = await this.#drafter.draft(branch, drafts.at(-1)?.head ?? before, objection);
      drafts.push(draft);
      outcomes.set(branch.name, draft.outcome);
    }
    return drafts;
  }

  async #advance(before: string, drafts: Draft[]): Promise<boolean> {
    const after = drafts.at(-1)?.head ?? before;
    const recorded = this.#options.isDryRun ? [] : drafts;
    await recordLandings(this.#target, recorded);
    if (after !== before && !(await this.#target.advance(before, after))) return false;
    for (const { branch, outcome, tip } of recorded) {
      // It may have been continued during a long check.
      if (!tip || tip !== (await branch.tip())) continue;
      const isUnchanged = outcome.kind === 'already_merged' && outcome.isUnchanged;
      noteLanding(branch.run, branch.name, tip, isUnchanged ? 'unchanged' : 'merged');
    }
    return true;
  }

  #report(message: string): void {
    this.#options.progress?.({ message, done: this.#outcomes.size, total: this.#branches.length });
  }
}

/** Also true of a job that another merge began. */
export function isStillResolving(fork: Fork): boolean {
  return fork.isResolving && !fork.result();
}

/** A fork's work was written on top of its parents', and cannot land without that. */
export function missingParent(
  branch: ForkBranch,
  outcomes: Map<string, MergeOutcome>,
): Refusal | undefined {
  const parent = branch
    .parents()
    .map(({ name }) => outcomes.get(name))
    .find((outcome) => outcome?.kind === 'left_out');
  if (!parent) return undefined;
  const { name, reason } = parent;
  if (reason === 'dropped')
    return leftOut(branch, reason, `It comes after ${name}, which is dropped.`);
  return reason === 'undecided' || reason === 'superseded'
    ? leftOut(branch, reason, `It comes after ${name}, an attempt that has not been chosen.`)
    : leftOut(branch, 'dependency_failed', `It comes after ${name}, which is left out.`);
}

export function afterResolving(first: Refusal, second: MergeOutcome): MergeOutcome {
  if (second.kind === 'landed') return { ...second, resolved: true };
  if (second.kind === 'already_merged' || second.reason !== 'unresolved') return second;
  if (first.reason === 'unresolved') return second;
  return { ...first, reason_detail: `${first.reason_detail} Then: ${second.reason_detail}` };
}
