/** A longer gap between two readings means that we were suspended, not that the job was slow. */
const LONGEST_CREDITED_GAP_S = 5;

/** Unmoved by changes of the wall clock, and comparable between processes of one boot. */
export function monotonicSeconds(): number {
  return Number(process.hrtime.bigint()) / 1e9;
}

/** Counts the seconds that this process has been awake for. It must be read every second or so. */
export class Stopwatch {
  #elapsed: number;
  #readAt: number;
  readonly #clock: () => number;

  constructor(elapsed = 0, clock = monotonicSeconds) {
    this.#elapsed = elapsed;
    this.#clock = clock;
    this.#readAt = clock();
  }

  read(): number {
    const now = this.#clock();
    const gap = now - this.#readAt;
    if (gap <= LONGEST_CREDITED_GAP_S) this.#elapsed += gap;
    this.#readAt = now;
    return this.#elapsed;
  }

  reset(): void {
    this.#elapsed = 0;
    this.#readAt = this.#clock();
  }
}

/** Counts the seconds since a value last changed. */
export class Stillness {
  readonly #stopwatch: Stopwatch;
  #last: string | null | undefined;

  constructor(elapsed = 0) {
    this.#stopwatch = new Stopwatch(elapsed);
  }

  read(value: string | null): number {
    if (this.#last !== undefined && value !== this.#last) this.#stopwatch.reset();
    this.#last = value;
    return this.#stopwatch.read();
  }
}
