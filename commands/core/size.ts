import { clip } from '../../system/text.ts';

/** Callers' shells cut output at 30,000 characters. */
const MAX_REPLY_BYTES = 24_000;
/** What a reply's long fields may take, which leaves room for its few others. */
const CONTENT_BYTES = MAX_REPLY_BYTES - 2000;

type Lists = Record<string, Iterable<unknown>>;
type Fitted<Given extends Lists> = {
  [Name in keyof Given]: Given[Name] extends Iterable<infer Item> ? Item[] : never;
};

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

/** The room in one reply. `--full` lifts the limit. */
export class ByteBudget {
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

  /**
   * The first items of each list. The list that has had least room goes next, so a long one cannot
   * crowd out the others. A generator is read no further than its first item that does not fit.
   */
  share<Given extends Lists>(lists: Given): Fitted<Given> {
    const shares = Object.entries(lists).map(([name, list]) => {
      const taken: unknown[] = [];
      return { name, items: list[Symbol.iterator](), taken, bytes: 0 };
    });
    const open = [...shares];
    for (let least = open[0]; least; least = open.sort((a, b) => a.bytes - b.bytes)[0]) {
      const { done, value } = least.items.next();
      const before = this.#bytes;
      if (done || !this.admits(value)) open.shift();
      else least.taken.push(value);
      least.bytes += before - this.#bytes || 0;
    }
    return Object.fromEntries(shares.map(({ name, taken }) => [name, taken])) as Fitted<Given>;
  }

  take<Item>(items: Iterable<Item>): Item[] {
    return this.share({ items }).items;
  }

  /** As much of a text as fits in the room that is left. */
  clip(text: string): string {
    const clipped = clipBytes(text, Math.max(this.#bytes, 1));
    this.#bytes -= jsonBytes(clipped);
    return clipped;
  }
}

/** How many items `share` left out of these lists. Undefined for none, so that a reply omits it. */
export function countOmitted<Name extends string>(
  all: Record<Name, unknown[]>,
  shown: Record<NoInfer<Name>, unknown[]>,
): number | undefined {
  let omitted = 0;
  for (const name in all) omitted += all[name].length - shown[name].length;
  return omitted || undefined;
}

/** How much of one text a list's entry shows: among many jobs, or as the point of the reply. */
export const EXCERPT_BYTES = { short: 200, medium: 600, long: 2000 };

/** Shortens a text until it takes at most `maxBytes` as JSON, where a character can take six. */
export function clipBytes(text: string, maxBytes: number): string {
  let clipped = clip(text, maxBytes);
  for (let bytes = jsonBytes(clipped); bytes > maxBytes + 2; bytes = jsonBytes(clipped)) {
    clipped = clip(clipped, Math.floor((clipped.length * maxBytes) / bytes));
  }
  return clipped;
}
