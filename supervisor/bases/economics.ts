import type { Base } from '../../registry/bases.ts';
import {
  LONG_TTL_S,
  type Price,
  type PriceTable,
  priceOf,
  type Rates,
  ratesOf,
  roundUsd,
  SHORT_TTL_S,
  writeRate,
} from '../../registry/prices.ts';
import { type Progress, promptTokens, type Usage } from '../../registry/progress.ts';
import type { Session } from '../../registry/session.ts';

/** A seal must pay for itself within this many forks. */
const EXPECTED_FORKS = 10;
/** The requests of a task, each of which reads all that came before it. */
const EXPECTED_TURNS = 25;
/** What an upkeep request adds to the base, its reply included. */
const UPKEEP_TOKENS = 100;
/** What the prompts and replies of a layer or a rebase add to a base, besides its files. */
const LAYER_TOKENS = 300;
/** A retraining must be this much cheaper to be chosen. */
const RETRAIN_SHARE = 0.9;
/** Only the ratios matter here, so a model with no known price gets the usual ones. */
const USUAL_PRICE: Rates = { input: 1, cache_read: 0.1, output: 5 };

/** Unsealed, every fork writes the closing reply to the cache again. Sealed, it reads it. */
export function isSealWorthwhile(head: Session, price: Price | null): boolean {
  const { read, write } = headRates(head, price);
  const saving = (EXPECTED_FORKS - 1) * head.tail_tokens * (write - read);
  return saving > head.tokens * read + EXPECTED_FORKS * UPKEEP_TOKENS * write;
}

/** How many pings cost as much as letting the base go cold and reviving it. */
export function affordablePings(head: Session, price: Price | null): number {
  const { read, write } = headRates(head, price);
  const ping = head.tokens * read + (head.tail_tokens + UPKEEP_TOKENS) * write;
  return Math.floor((head.tokens * write) / ping);
}

export function coldWriteUsd(session: Session, price: Price | null, serviceTier?: string) {
  const tokens = session.tokens + session.tail_tokens;
  const rates = ratesOf(price, { promptTokens: tokens, serviceTier });
  return rates && roundUsd((tokens * writeRate(rates, session.granted_ttl_s)) / 1e6);
}

/** What a fork did not pay because it read the base and did not write it. */
export function savedUsd(
  { cache, model }: Pick<Progress, 'cache' | 'model'>,
  prices: PriceTable,
  { grantedTtlS, serviceTier }: { grantedTtlS: number | null; serviceTier: string | undefined },
): number | null {
  if (cache.verdict === null || cache.verdict === 'miss') return 0;
  const prompt = (cache.read_tokens ?? 0) + (cache.written_tokens ?? 0);
  const rates = ratesOf(priceOf(prices, model), { promptTokens: prompt, serviceTier });
  const tokens = Math.min(cache.read_tokens ?? 0, cache.base_tokens ?? 0);
  return rates && roundUsd((tokens * (writeRate(rates, grantedTtlS) - rates.cache_read)) / 1e6);
}

/** What a fork paid to read its base, with its layer, in each of its requests. */
export function rereadUsd(
  { cache, model, usage, turns }: Pick<Progress, 'cache' | 'model' | 'usage' | 'turns'>,
  prices: PriceTable,
  serviceTier?: string,
): number | null {
  if (turns === 0) return 0;
  if (!usage || turns === null || cache.base_tokens === null) return null;
  const first = Math.min(cache.read_tokens ?? 0, cache.base_tokens);
  // After a compaction or a miss a request reads less, which the total shows.
  const tokens = Math.min(first + (turns - 1) * cache.base_tokens, usage.cache_read_tokens);
  // The ledger has only sums, so the mean request stands for all.
  const tier = { promptTokens: promptTokens(usage) / turns, serviceTier };
  const rates = ratesOf(priceOf(prices, model), tier);
  return rates && roundUsd((tokens * rates.cache_read) / 1e6);
}

/** USD per million tokens that a base writes, that its forks write, and that either reads. */
export function cacheRates({ head, profile }: Pick<Base, 'head' | 'profile'>, known: Rates | null) {
  const price = known ?? USUAL_PRICE;
  const asked = profile.ttl_s > SHORT_TTL_S ? LONG_TTL_S : SHORT_TTL_S;
  const isPinned = head ? Boolean(profile.pins) : profile.wants_pin;
  const ttlS = head && !isPinned ? head.granted_ttl_s : asked;
  return {
    read: price.cache_read,
    baseWrite: writeRate(price, ttlS),
    taskWrite: writeRate(price, isPinned ? SHORT_TTL_S : ttlS),
  };
}

/** A layer takes two requests beside its files: its training, and the one that proves it. */
export function layerRates(base: Base, baseTokens: number, price: Price | null) {
  const { read, baseWrite, taskWrite } = cacheRates(base, price);
  return {
    read,
    taskWrite,
    layerWrite: baseWrite,
    perLayer: 2 * (baseTokens * read + LAYER_TOKENS * baseWrite),
    perTask: EXPECTED_TURNS * LAYER_TOKENS * read,
  };
}

export interface Update {
  action: 'keep' | 'rebase' | 'retrain';
  reason: string;
}

export interface UpdateFacts {
  base: Pick<Base, 'head' | 'profile'>;
  tokens: number;
  isCold: boolean;
  /** What a rebase would send. */
  changedTokens: number;
  /** The size of the base when it was last trained afresh, and what that took. */
  training: { tokens: number; usage: Usage } | null;
}

/**
 * Compares what each way costs now, and what forks then pay to read the base on every turn. A cold
 * base is written again either way, and rebases leave it larger than a retraining does.
 */
export function cheapestUpdate(facts: UpdateFacts, known: Price | null): Update {
  const { base, tokens, isCold, changedTokens, training } = facts;
  const { read, baseWrite } = cacheRates(base, known);
  const rereading = (size: number) => size * read * EXPECTED_FORKS * EXPECTED_TURNS;
  const added = changedTokens > 0 ? changedTokens + LAYER_TOKENS : 0;
  const goingOn =
    tokens * (isCold ? baseWrite : read) + added * baseWrite + rereading(tokens + added);

  if (training) {
    const { cache_read_tokens: reads, output_tokens: output } = training.usage;
    const reading = reads * read + output * (known ?? USUAL_PRICE).output;
    const afresh = training.tokens * baseWrite + reading + rereading(training.tokens);
    // A seal or a revival adds a little to any base, which is no reason to start again.
    if (afresh < goingOn * RETRAIN_SHARE) {
      return { action: 'retrain', reason: 'A fresh base costs less to build and to reread.' };
    }
  }
  return changedTokens > 0
    ? { action: 'rebase', reason: 'Sending the changes is the cheapest way to refresh it.' }
    : { action: 'keep', reason: 'Nothing that it read has changed.' };
}

function headRates(head: Session, known: Price | null) {
  const price = known ?? USUAL_PRICE;
  return { read: price.cache_read, write: writeRate(price, head.granted_ttl_s) };
}
