import { latestResult } from '../../registry/result.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { someFiles } from '../wording.ts';
import type { Check, MergeCaller } from './merge-worktree.ts';
import { MergeWorktree } from './merge-worktree.ts';
import { type Checking, Merger, unreadiness } from './merger.ts';
import { leftOut, type MergeOutcome, type Refusal } from './outcome.ts';
import type { TargetBranch } from './target.ts';

export interface Mending {
  fork: ForkBranch;
  /** Null if a call to mend it is under way already, and need only be waited for. */
  refusal: Refusal | null;
  target: TargetBranch;
  check: Check | null;
}

export interface MergeOptions extends Checking {
  /** Has the fork mend what keeps it out. `problem` says why it could not be asked to. */
  mend?(mending: Mending): Promise<{ warnings: string[]; problem?: string }>;
  progress?(progress: { message: string; done: number; total: number }): void;
}

/** One call of `merge`. Git holds all of its progress, so another call takes up where it ended. */
export class MergeQueue {
  readonly outcomes = new Map<string, MergeOutcome>();
  readonly warnings: string[] = [];
  readonly #caller: MergeCaller;
  readonly #target: TargetBranch;
  readonly #options: MergeOptions;
  readonly #worktree: MergeWorktree;
  readonly #merger: Merger;

  constructor(caller: MergeCaller, target: TargetBranch, options: MergeOptions) {
    this.#caller = caller;
    this.#target = target;
    this.#options = options;
    this.#worktree = new MergeWorktree(caller, target.repo);
    this.#merger = new Merger(target, this.#worktree, options);
  }

  /** @param forks Parents first. */
  async landAll(forks: ForkBranch[]): Promise<void> {
    await MergeWorktree.removeAbandoned(this.#caller, this.#target.repo, this.#options.spare);
    try {
      for (const fork of forks) {
        const progress = (doing: string) =>
          this.#options.progress?.({
            message: `${doing} ${fork.name}`,
            done: this.outcomes.size,
            total: forks.length,
          });
        progress('Merging');
        const outcome = (await this.#blockedByParent(fork)) ?? (await this.#land(fork, progress));
        this.outcomes.set(fork.name, outcome);
        if (outcome.kind !== 'left_out') await this.#noteUncommitted(fork);
      }
    } finally {
      await this.#worktree.remove(this.#options.spare);
    }
  }

  /** Its branch holds its parents' work, which would land with it. */
  async #blockedByParent(fork: ForkBranch): Promise<MergeOutcome | null> {
    const parent = fork.parents().find(({ name }) => this.outcomes.get(name)?.kind === 'left_out');
    if (!parent) return null;
    const unready = await unreadiness(fork);
    if (unready) return unready;
    const tip = await fork.tip();
    if (tip && (await fork.repo.isAncestor(tip, await this.#target.tip()))) {
      return { kind: 'already_merged', name: fork.name };
    }
    return leftOut(fork, 'dependency_failed', `It comes after ${parent.name}, which is left out.`);
  }

  /** Each fork mends against the target as it is now. Two at once would conflict all over again. */
  async #land(fork: ForkBranch, progress: (doing: string) => void): Promise<MergeOutcome> {
    const first = await this.#merger.land(fork);
    const { mend } = this.#options;
    if (first.kind !== 'left_out' || !first.isMendable || !mend) return first;
    progress('Resolving');
    const refusal = isMending(fork) ? null : first;
    const check = this.#merger.checkFor(fork);
    const { warnings, problem } = await mend({ fork, refusal, target: this.#target, check });
    this.warnings.push(...warnings);
    if (problem !== undefined) {
      const detail = `${first.reason_detail} It could not be asked to mend that: ${problem}`;
      return { ...first, reason_detail: detail, isMendable: false };
    }
    progress('Merging');
    const second = await this.#merger.land(fork);
    if (second.kind === 'landed') return { ...second, resolved: true };
    if (second.kind === 'already_merged' || second.reason !== 'unresolved') return second;
    if (first.reason === 'unresolved') return second;
    return { ...first, reason_detail: `${first.reason_detail} Then: ${second.reason_detail}` };
  }

  async #noteUncommitted(fork: ForkBranch): Promise<void> {
    const files = await fork.uncommittedFiles();
    if (files.length === 0) return;
    this.warnings.push(`${fork.name}: not committed, and so not merged: ${someFiles(files)}.`);
  }
}

/** Also true of a call that another merge began. */
export function isMending(fork: ForkBranch): boolean {
  return fork.wasAskedToMend() && !latestResult(fork.run, fork.name);
}
