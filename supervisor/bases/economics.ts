import {
  type Price,
  type PriceTable,
  priceOf,
  roundUsd,
  writeRate,
} from '../../registry/prices.ts';
import type { Progress } from '../../registry/progress.ts';
import type { Session } from '../../registry/session.ts';

/** A seal must pay for itself within this many forks. */
const EXPECTED_FORKS = 10;
/** What an upkeep request adds to the base, its reply included. */
const UPKEEP_TOKENS = 100;
/** Only the ratios matter here, so a model with no known price gets the usual ones. */
const USUAL_PRICE: Price = { input: 1, cache_read: 0.1, output: 5 };
export const BYTES_PER_TOKEN = 4;

export function roughTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** Unsealed, every fork writes the closing reply to the cache again. Sealed, it reads it. */
export function isSealWorthwhile(head: Session, price: Price | null): boolean {
  const { read, write } = rates(head, price);
  const saving = (EXPECTED_FORKS - 1) * head.tail_tokens * (write - read);
  return saving > head.tokens * read + EXPECTED_FORKS * UPKEEP_TOKENS * write;
}

/** How many pings cost as much as letting the base go cold and reviving it. */
export function affordablePings(head: Session, price: Price | null): number {
  const { read, write } = rates(head, price);
  const ping = head.tokens * read + (head.tail_tokens + UPKEEP_TOKENS) * write;
  return Math.floor((head.tokens * write) / ping);
}

export function coldWriteUsd(session: Session, price: Price): number {
  const tokens = session.tokens + session.tail_tokens;
  return roundUsd((tokens * writeRate(price, session.granted_ttl_s)) / 1e6);
}

/** What a fork did not pay because it read the base and did not write it. */
export function savedUsd(
  { cache, model }: Pick<Progress, 'cache' | 'model'>,
  prices: PriceTable,
  ttlS: number | null,
): number | null {
  if (cache.verdict === null || cache.verdict === 'miss') return 0;
  const price = priceOf(prices, model);
  const tokens = Math.min(cache.read_tokens ?? 0, cache.base_tokens ?? 0);
  return price && roundUsd((tokens * (writeRate(price, ttlS) - price.cache_read)) / 1e6);
}

function rates(head: Session, known: Price | null) {
  const price = known ?? USUAL_PRICE;
  return { read: price.cache_read, write: writeRate(price, head.granted_ttl_s) };
}
