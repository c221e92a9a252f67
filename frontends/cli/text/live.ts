import { Writable } from 'node:stream';
import { lookOf } from '../core/look.ts';

const DEFAULT_ROWS = 24;

/** Lines at the bottom of a terminal that are drawn again and again. */
export class LiveRegion {
  readonly #stream: NodeJS.WriteStream;
  readonly #intervalMs: number;
  #update: ReturnType<typeof import('log-update').createLogUpdate> | undefined;
  #frame: ((rows: number) => string) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(stream: NodeJS.WriteStream, intervalMs: number) {
    this.#stream = stream;
    this.#intervalMs = intervalMs;
  }

  /** `frame` is also called between changes, so that its clocks run and it follows the window. */
  async show(frame: (rows: number) => string): Promise<void> {
    this.#frame = frame;
    this.#timer ??= setInterval(() => this.#draw(), this.#intervalMs).unref();
    if (!this.#update) {
      const { createLogUpdate } = await import('log-update');
      // A hidden cursor would stay hidden after a kill.
      this.#update ??= createLogUpdate(this.#sizedStream(), { showCursor: true });
    }
    this.#draw();
  }

  clear(): void {
    if (this.#frame) this.#update?.clear();
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#frame = undefined;
  }

  /** After a resize the terminal has reflowed the old lines, so their number is not known. */
  redrawScreen(): void {
    if (!this.#frame) return;
    this.#update?.done();
    this.#stream.cursorTo(0, 0);
    this.#stream.clearScreenDown();
    this.#draw();
  }

  get #rows(): number {
    return this.#stream.rows || DEFAULT_ROWS;
  }

  #draw(): void {
    // The cursor takes a row of its own.
    if (this.#frame) this.#update?.(this.#frame(this.#rows - 1));
  }

  /** log-update would draw nothing on a terminal that reports its size as 0 by 0. */
  #sizedStream(): Writable {
    const sized = new Writable({
      write: (chunk, _encoding, done) => {
        this.#stream.write(chunk);
        done();
      },
    });
    return Object.defineProperties(sized, {
      columns: { get: () => lookOf(this.#stream).width },
      rows: { get: () => this.#rows },
    });
  }
}
