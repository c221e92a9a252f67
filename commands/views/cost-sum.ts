import type { LedgerEntry } from '../../registry/ledger-line.ts';
import { roundUsd } from '../../registry/prices.ts';
import { addUsage, type LimitWindow, NO_USAGE } from '../../registry/progress.ts';
import { isUpkeep } from '../../registry/spec.ts';

export interface BookedJob extends LedgerEntry {
  reread_usd?: number | null;
  /** Given where a report groups by it, or covers several. */
  run?: string;
}

/** The running total of some ledger entries. */
export class CostSum {
  unpricedJobs = 0;
  /** The latest that an agent reported. */
  limitWindows: LimitWindow[] = [];
  #jobs = 0;
  #costUsd = 0;
  #estimatedUsd = 0;
  #savedUsd = 0;
  #isSavingKnown = true;
  #rereadUsd: number | null = 0;
  #usage = NO_USAGE;
  readonly #verdicts = { hit: 0, partial: 0, miss: 0 };

  add(entry: BookedJob): this {
    const costUsd = entry.cost_usd ?? 0;
    this.#jobs++;
    this.#costUsd += costUsd;
    if (entry.cost_usd === null) this.unpricedJobs++;
    if (entry.cost_estimated) this.#estimatedUsd += costUsd;
    if (entry.usage) this.#usage = addUsage(this.#usage, entry.usage);
    if (entry.verdict && entry.kind === 'fork') this.#verdicts[entry.verdict]++;
    if (entry.limit_windows) this.limitWindows = entry.limit_windows;

    const { reread_usd: reread = null } = entry;
    this.#rereadUsd = reread === null || this.#rereadUsd === null ? null : this.#rereadUsd + reread;
    if (entry.saved_usd === null) this.#isSavingKnown = false;
    else this.#savedUsd += entry.saved_usd;
    // A seal counts as training.
    if (isUpkeep(entry.kind) && entry.kind !== 'seal') this.#savedUsd -= costUsd;
    return this;
  }

  /** Negative when keeping the base cost more than its forks saved. */
  get savedUsd(): number | null {
    return this.#isSavingKnown ? roundUsd(this.#savedUsd) : null;
  }

  get rereadUsd(): number | null {
    return this.#rereadUsd && roundUsd(this.#rereadUsd);
  }

  figures() {
    return {
      jobs: this.#jobs,
      cost_usd: this.unpricedJobs < this.#jobs ? roundUsd(this.#costUsd) : null,
      estimated_usd: roundUsd(this.#estimatedUsd),
      ...this.#usage,
      ...this.#verdicts,
    };
  }
}
