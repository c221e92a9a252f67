import { clip } from '../../system/text.ts';

/** Callers' shells cut output at 30,000 characters. */
const MAX_REPLY_BYTES = 24_000;
/** What a reply's lists may take, which leaves room for its few other fields. */
export const CONTENT_BYTES = MAX_REPLY_BYTES - 2000;

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

/** The room that is left in one reply. */
export class Room {
  #bytes: number;

  constructor(isUnlimited: boolean, bytes = CONTENT_BYTES) {
    this.#bytes = isUnlimited ? Number.POSITIVE_INFINITY : bytes;
  }

  /** Takes the room for a value, if there is enough. */
  admits(value: unknown): boolean {
    if (this.#bytes === Number.POSITIVE_INFINITY) return true;
    const bytes = jsonBytes(value) + 1;
    if (bytes > this.#bytes) return false;
    this.#bytes -= bytes;
    return true;
  }

  /** As many of the first items as fit. A generator is not read any further. */
  take<T>(items: Iterable<T>): T[] {
    const taken: T[] = [];
    for (const item of items) {
      if (!this.admits(item)) break;
      taken.push(item);
    }
    return taken;
  }
}

/** Shortens a text until it takes at most `maxBytes` as JSON, where a character can take six. */
export function clipBytes(text: string, maxBytes: number): string {
  let clipped = clip(text, maxBytes);
  for (let bytes = jsonBytes(clipped); bytes > maxBytes + 2; bytes = jsonBytes(clipped)) {
    clipped = clip(clipped, Math.floor((clipped.length * maxBytes) / bytes));
  }
  return clipped;
}
