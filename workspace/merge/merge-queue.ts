import { plural, someOf } from '../../system/text.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { countUnsigned } from '../signing.ts';
import type { Check } from './checker.ts';
import { commitHooks } from './hooks.ts';
import { type MergeCaller, MergeWorktree } from './merge-worktree.ts';
import { Merger, type Merging } from './merger.ts';
import type { MergeOutcome, Refusal } from './outcome.ts';
import { isMending } from './readiness.ts';
import type { Target } from './target.ts';

export interface Mending {
  fork: ForkBranch;
  /** Null if a call to mend it is under way already, and need only be waited for. */
  refusal: Refusal | null;
  branch: string;
  /** What to merge into its worktree. It has the target's files. */
  commit: string;
  check: Check | null;
}

export interface MergeOptions extends Merging {
  /** Has the fork mend what keeps it out. `problem` says why it could not be asked to. */
  mend?(mending: Mending): Promise<{ warnings: string[]; problem?: string }>;
  progress?(progress: { message: string; done: number; total: number }): void;
}

export interface MergeReport {
  outcomes: MergeOutcome[];
  checks: number;
  warnings: string[];
}

/** One call of `merge`. It keeps no progress of its own, so another takes up where it ended. */
export class MergeQueue {
  readonly #caller: MergeCaller;
  readonly #target: Target;
  readonly #options: MergeOptions;
  readonly #forks: ForkBranch[];
  readonly #worktree: MergeWorktree;
  readonly #merger: Merger;
  readonly #warnings: string[] = [];

  /** @param forks Parents first. */
  constructor(caller: MergeCaller, target: Target, forks: ForkBranch[], options: MergeOptions) {
    this.#caller = caller;
    this.#target = target;
    this.#options = options;
    this.#forks = forks;
    this.#worktree = new MergeWorktree(caller, target.repo);
    this.#merger = new Merger(target, this.#worktree, options);
  }

  async landAll(): Promise<MergeReport> {
    const { isBatch, spare } = this.#options;
    await MergeWorktree.removeAbandoned(this.#caller, this.#target.repo, spare);
    const before = await this.#target.tip();
    try {
      if (isBatch) await this.#landInBatches();
      for (const fork of this.#forks) {
        if (!isBatch || this.#deservesOwnTurn(fork)) await this.#landAlone(fork);
      }
    } finally {
      await this.#worktree.remove(spare);
    }
    const warnings = [
      ...(await this.#commitWarnings(before)),
      ...this.#worktree.warnings,
      ...this.#warnings,
      ...(await this.#uncommittedWarnings()),
    ];
    const { outcomes, checker } = this.#merger;
    return { outcomes: [...outcomes.values()], checks: checker.count, warnings };
  }

  /** Batches shrink as bad forks turn up, since bisecting pays only while those are rare. */
  async #landInBatches(): Promise<void> {
    const total = this.#forks.length;
    for (let done = 0, failures = 0; done < total; ) {
      const batch = this.#forks.slice(done, done + Math.ceil(total / Math.max(failures, 1)));
      this.#report(`Merging ${plural(batch.length, 'fork')}`);
      const decided = await this.#merger.land(batch);
      if (decided < batch.length) failures++;
      done += decided;
    }
  }

  /** After a batch: it may be mended, or the fork that it waits for may have been. */
  #deservesOwnTurn({ name }: ForkBranch): boolean {
    const outcome = this.#merger.outcomes.get(name);
    if (!this.#options.mend || outcome?.kind !== 'left_out') return false;
    return outcome.isMendable || outcome.reason === 'dependency_failed';
  }

  /** Each fork mends against the target as it is now. Two at once would conflict all over again. */
  async #landAlone(fork: ForkBranch): Promise<void> {
    const { outcomes, checker, committer } = this.#merger;
    const { mend } = this.#options;
    const first = await this.#try(fork);
    if (first?.kind !== 'left_out' || !first.isMendable || !mend) return;

    this.#report(`Resolving ${fork.name}`);
    const { warnings, problem } = await mend({
      fork,
      refusal: isMending(fork) ? null : first,
      branch: this.#target.branch,
      commit: await committer.withSquashes(fork, await this.#target.tip()),
      check: checker.checkFor(fork),
    });
    this.#warnings.push(...warnings);
    if (problem !== undefined) {
      const detail = `${first.reason_detail} It could not be asked to mend that: ${problem}`;
      outcomes.set(fork.name, { ...first, reason_detail: detail, isMendable: false });
      return;
    }
    const second = await this.#try(fork);
    if (second) outcomes.set(fork.name, afterMending(first, second));
  }

  async #try(fork: ForkBranch): Promise<MergeOutcome | undefined> {
    this.#report(`Merging ${fork.name}`);
    await this.#merger.land([fork]);
    return this.#merger.outcomes.get(fork.name);
  }

  #report(message: string): void {
    const done = this.#merger.outcomes.size;
    this.#options.progress?.({ message, done, total: this.#forks.length });
  }

  /** How the new commits differ from those that the user would have made. */
  async #commitWarnings(before: string): Promise<string[]> {
    const { repo } = this.#target;
    if (![...this.#merger.outcomes.values()].some(({ kind }) => kind === 'landed')) return [];
    const hooks = commitHooks(repo);
    const { signs } = this.#options;
    const unsigned = signs ? await countUnsigned(repo, before, await this.#target.tip()) : 0;
    const problem = this.#merger.committer.signingProblem;
    const why = problem
      ? `Signing failed: ${problem}`
      : 'Forks made them. With --squash, only commits that the merge signs would land.';
    return [
      hooks.length > 0 &&
        `The repository's commit hooks were skipped: ${hooks.join(', ')}. ` +
          'Put what they test in --check.',
      unsigned > 0 &&
        `commit.gpgSign is on, but ${plural(unsigned, 'commit')} landed unsigned. ${why}`,
    ].filter((warning) => warning !== false);
  }

  async #uncommittedWarnings(): Promise<string[]> {
    const warnings: string[] = [];
    for (const fork of this.#forks) {
      if (this.#merger.outcomes.get(fork.name)?.kind === 'left_out') continue;
      const files = await fork.uncommittedFiles();
      if (files.length === 0) continue;
      warnings.push(`${fork.name}: not committed, and so not merged: ${someOf(files)}.`);
    }
    return warnings;
  }
}

function afterMending(first: Refusal, second: MergeOutcome): MergeOutcome {
  if (second.kind === 'landed') return { ...second, resolved: true };
  if (second.kind === 'already_merged' || second.reason !== 'unresolved') return second;
  if (first.reason === 'unresolved') return second;
  return { ...first, reason_detail: `${first.reason_detail} Then: ${second.reason_detail}` };
}
