// Temporal's cloud bills each heartbeat, so one is sent only when it is needed.
import type { Beat } from '../registry/remote.ts';

/** The server waits for half of `--lost-after-s`, and so one heartbeat in three must arrive. */
const SHARE_OF_LOST_AFTER = 1 / 6;
/** A request to cancel comes back with a heartbeat, and the job must be home within `kill`'s 30 s. */
const LONGEST_PAUSE_S = 10;

export class HeartbeatSchedule {
  readonly #pauseS: number;
  #sentAtS = Number.NEGATIVE_INFINITY;
  #sentNews = '';

  constructor(lostAfterS: number) {
    this.#pauseS = Math.min(lostAfterS * SHARE_OF_LOST_AFTER, LONGEST_PAUSE_S);
  }

  /** Budgets and the base's other forks cannot wait for a job's spend and verdict. Its activity can. */
  isDue({ progress, log_bytes: logBytes }: Beat, trouble: string | null, nowS: number): boolean {
    const news = [progress.turns, progress.cache.verdict, logBytes, trouble].join();
    if (news === this.#sentNews && nowS - this.#sentAtS < this.#pauseS) return false;
    this.#sentNews = news;
    this.#sentAtS = nowS;
    return true;
  }
}
