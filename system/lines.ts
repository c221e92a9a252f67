import { readRange, statIfPresent } from './files.ts';

/** A longer line is skipped, so that memory does not grow with the stream. */
export const MAX_LINE_BYTES = 32 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

export interface Line {
  text: string;
  /** The offset of the byte after it. */
  end: number;
}

/** Cuts bytes into lines before decoding them, so that no character is ever split. */
export class LineSplitter {
  #parts: Buffer[] = [];
  #length = 0;
  #offset: number;

  constructor(offset = 0) {
    this.#offset = offset;
  }

  push(chunk: Buffer): Line[] {
    const lines: Line[] = [];
    let start = 0;
    for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, start)) {
      this.#keep(chunk.subarray(start, at + 1));
      lines.push(...this.flush());
      start = at + 1;
    }
    this.#keep(chunk.subarray(start));
    return lines;
  }

  /** What is left after the last newline. */
  flush(): Line[] {
    const parts = this.#parts;
    this.#parts = [];
    this.#length = 0;
    return parts.length === 0 ? [] : [{ text: Buffer.concat(parts).toString(), end: this.#offset }];
  }

  #keep(part: Buffer): void {
    this.#offset += part.length;
    this.#length += part.length;
    if (this.#length > MAX_LINE_BYTES) this.#parts = [];
    else if (part.length > 0) this.#parts.push(part);
  }
}

/** Reads a file that another process is still writing. */
export class FileFollower {
  readonly #path: string;
  readonly #splitter: LineSplitter;
  #offset: number;

  constructor(path: string, offset = 0) {
    this.#path = path;
    this.#offset = offset;
    this.#splitter = new LineSplitter(offset);
  }

  /** The lines in the next chunk, or null at the present end of the file. */
  next(): Line[] | null {
    const size = statIfPresent(this.#path)?.size ?? 0;
    if (size <= this.#offset) return null;
    const chunk = readRange(this.#path, this.#offset, Math.min(size, this.#offset + CHUNK_BYTES));
    this.#offset += chunk.length;
    return this.#splitter.push(chunk);
  }

  flush(): Line[] {
    return this.#splitter.flush();
  }
}
