import type { Heartbeat } from '../../registry/running.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { monotonicSeconds } from '../clock.ts';

const HEARTBEAT_S = 5;
/** Half the longest gap that a stopwatch still counts. */
const LONGEST_TICK_S = 2.5;
const SHORTEST_S = 0.1;

/**
 * How often a job is looked at when none of its files changes. Short limits get a quicker pace.
 * Ticks fall on the same instants for all jobs, so that the process wakes once for all.
 */
export class Pace {
  readonly #beatS: number;
  readonly #tickS: number;
  #lastBeat: number;

  constructor({ stall_after_s, orphan_after_s, max_minutes }: JobSettings) {
    const shortestLimitS = Math.min(stall_after_s, orphan_after_s, max_minutes * 60);
    this.#beatS = Math.max(SHORTEST_S, Math.min(HEARTBEAT_S, stall_after_s / 4));
    this.#tickS = Math.max(SHORTEST_S, Math.min(LONGEST_TICK_S, shortestLimitS / 20));
    this.#lastBeat = this.#currentBeat();
  }

  /** True once for each beat. */
  isBeatDue(): boolean {
    const previous = this.#lastBeat;
    this.#lastBeat = this.#currentBeat();
    return this.#lastBeat !== previous;
  }

  untilNextTickMs(): number {
    return (this.#tickS - (monotonicSeconds() % this.#tickS)) * 1000 + 2;
  }

  #currentBeat(): number {
    return Math.floor(monotonicSeconds() / this.#beatS);
  }
}

/** The time that a job ran without a supervisor counts towards its deadline. */
export function ageNow(last: Heartbeat | null): number {
  return last ? last.clocks.age_s + Math.max(0, monotonicSeconds() - last.clocks.monotonic_s) : 0;
}
