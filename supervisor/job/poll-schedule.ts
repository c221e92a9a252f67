import type { Heartbeat } from '../../registry/running.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { LONGEST_CREDITED_GAP_S, monotonicSeconds } from '../../system/clock.ts';
import { awakeSecondsSince } from '../../system/processes/power.ts';

const HEARTBEAT_S = 5;
/** How old the clocks in a heartbeat may get. After twice this, a job shows as unresponsive. */
const CLOCKS_S = 30;
const SHORTEST_S = 0.1;

/**
 * How often a job is looked at when none of its files changes. Short limits get a quicker pace.
 * Ticks fall on the same instants for all jobs, so that the process wakes once for all.
 */
export class PollSchedule {
  readonly beat: Period;
  readonly clocks: Period;
  readonly #tickS: number;

  constructor({ stall_after_s, orphan_after_s, max_minutes }: JobSettings) {
    const shortestLimitS = Math.min(stall_after_s, orphan_after_s, max_minutes * 60);
    this.beat = new Period(Math.min(HEARTBEAT_S, stall_after_s / 4));
    this.clocks = new Period(Math.min(CLOCKS_S, shortestLimitS / 4));
    this.#tickS = Math.max(SHORTEST_S, Math.min(HEARTBEAT_S, shortestLimitS / 20));
  }

  /** For the job's stopwatches: a tick that comes a little late is no suspend. */
  get longestGapS(): number {
    return Math.max(LONGEST_CREDITED_GAP_S, this.#tickS * 2);
  }

  untilNextTickMs(): number {
    return (this.#tickS - (monotonicSeconds() % this.#tickS)) * 1000 + 2;
  }
}

class Period {
  readonly #lengthS: number;
  #last: number;

  constructor(lengthS: number) {
    this.#lengthS = Math.max(SHORTEST_S, lengthS);
    this.#last = this.#current();
  }

  /** True once in each period. */
  isDue(): boolean {
    const previous = this.#last;
    this.#last = this.#current();
    return this.#last !== previous;
  }

  #current(): number {
    return Math.floor(monotonicSeconds() / this.#lengthS);
  }
}

/** The time that a job ran without a supervisor counts towards its deadline, unless it slept. */
export function ageNow(last: Heartbeat | null): number {
  return last ? last.clocks.age_s + awakeSecondsSince(last.clocks.monotonic_s) : 0;
}
