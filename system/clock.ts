/** A longer gap between two readings means that we were suspended, not that the job was slow. */
export const LONGEST_CREDITED_GAP_S = 5;

/** Unmoved by changes of the wall clock, and comparable between processes of one boot. */
export function monotonicSeconds(): number {
  return Number(process.hrtime.bigint()) / 1e9;
}

/** Counts the seconds that this process has been awake for. It must be read every few seconds. */
export class Stopwatch {
  #elapsed: number;
  #readAt: number;
  readonly #longestGapS: number;
  readonly #clock: () => number;

  constructor({
    elapsed = 0,
    longestGapS = LONGEST_CREDITED_GAP_S,
    clock = monotonicSeconds,
  } = {}) {
    this.#elapsed = elapsed;
    this.#longestGapS = longestGapS;
    this.#clock = clock;
    this.#readAt = clock();
  }

  read(): number {
    const now = this.#clock();
    const gap = now - this.#readAt;
    if (gap <= this.#longestGapS) this.#elapsed += gap;
    this.#readAt = now;
    return this.#elapsed;
  }

  reset(): void {
    this.#elapsed = 0;
    this.#readAt = this.#clock();
  }
}

/** Counts the seconds since a value last changed. */
export class IdleTimer {
  readonly #stopwatch: Stopwatch;
  #last: string | null | undefined;

  constructor(longestGapS?: number) {
    this.#stopwatch = new Stopwatch({ longestGapS });
  }

  read(value: string | null): number {
    if (this.#last !== undefined && value !== this.#last) this.#stopwatch.reset();
    this.#last = value;
    return this.#stopwatch.read();
  }
}
