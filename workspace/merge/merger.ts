import type { OpenRun } from '../../commands/core/open-run.ts';
import { awaitMending, isMending, startMending } from '../../commands/launching/resolve.ts';
import { ForksError } from '../../system/errors.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { someFiles } from '../wording.ts';
import { type Checking, Lander, unreadiness } from './lander.ts';
import { MergeWorktree } from './merge-worktree.ts';
import { leftOut, type MergeOutcome, type Refusal } from './outcome.ts';
import type { TargetBranch } from './target.ts';

export interface LandingOptions extends Checking {
  resolve: boolean;
}

/** One call of `merge`. Git holds all of its progress, so another call takes up where it ended. */
export class Landing {
  readonly outcomes = new Map<string, MergeOutcome>();
  readonly warnings: string[] = [];
  readonly #opened: OpenRun;
  readonly #target: TargetBranch;
  readonly #options: LandingOptions;
  readonly #bench: MergeWorktree;
  readonly #lander: Lander;

  constructor(opened: OpenRun, target: TargetBranch, options: LandingOptions) {
    this.#opened = opened;
    this.#target = target;
    this.#options = options;
    this.#bench = new MergeWorktree(opened, target.repo);
    this.#lander = new Lander(target, this.#bench, options);
  }

  /** @param forks Parents first. */
  async landAll(forks: ForkBranch[]): Promise<void> {
    await MergeWorktree.removeAbandoned(this.#opened, this.#target.repo, this.#options.spare);
    try {
      for (const fork of forks) {
        const progress = (doing: string) =>
          this.#opened.context.progress?.({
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
      await this.#bench.remove(this.#options.spare);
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
    const first = await this.#lander.land(fork);
    if (first.kind !== 'left_out' || !this.#options.resolve) return first;
    if (!isMending(fork)) {
      const refusal = first.isMendable ? await this.#startMending(fork, first) : first;
      if (refusal) return refusal;
    }
    progress('Resolving');
    await awaitMending(this.#opened, fork, this.#bench);
    progress('Merging');
    const second = await this.#lander.land(fork);
    if (second.kind === 'landed') return { ...second, resolved: true };
    if (second.kind === 'already_merged' || second.reason !== 'unresolved') return second;
    if (first.reason === 'unresolved') return second;
    return { ...first, reason_detail: `${first.reason_detail} Then: ${second.reason_detail}` };
  }

  /** Returns the refusal again if the fork cannot be called, as when the budget is spent. */
  async #startMending(fork: ForkBranch, refusal: Refusal): Promise<Refusal | null> {
    try {
      const mending = { fork, refusal, target: this.#target, trial: this.#lander.checkFor(fork) };
      this.warnings.push(...(await startMending(this.#opened, mending)));
      return null;
    } catch (error) {
      if (!(error instanceof ForksError)) throw error;
      if (isMending(fork)) return null;
      const detail = `${refusal.reason_detail} It could not be asked to mend that: ${error.message}`;
      return { ...refusal, reason_detail: detail, isMendable: false };
    }
  }

  async #noteUncommitted(fork: ForkBranch): Promise<void> {
    const files = await fork.uncommittedFiles();
    if (files.length === 0) return;
    this.warnings.push(`${fork.name}: not committed, and so not merged: ${someFiles(files)}.`);
  }
}
