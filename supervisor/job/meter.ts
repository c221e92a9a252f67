import type { Guess, ResponseEvent, ResultEvent } from '../../drivers/core/events.ts';
import {
  costOf,
  type PriceTable,
  plainModelName,
  priceOf,
  ratesOf,
} from '../../registry/prices.ts';
import { addUsage, NO_USAGE, promptTokens, type Usage } from '../../registry/progress.ts';

/** Only this many responses can still be updated. Older ones are folded into a sum. */
const OPEN_RESPONSES = 256;

interface Spend {
  usage: Usage;
  /** Null if a model had no known price. */
  costUsd: number | null;
}

const NOTHING: Spend = { usage: NO_USAGE, costUsd: 0 };

/** Counts what a call spends: by the agent's own bills, and by the price table since the last. */
export class Meter {
  readonly #prices: PriceTable;
  readonly #open = new Map<string, ResponseEvent>();
  /** By model. */
  readonly #folded = new Map<string, Spend>();
  #billed = NOTHING;
  #isUnknown = false;
  /** A model for which the agent's guess stands, because we have no price either. */
  guessedModel: string | null = null;

  constructor(prices: PriceTable) {
    this.#prices = prices;
  }

  /** Returns the response with the fullest counts seen, and whether it is the first sight of it. */
  record(event: ResponseEvent): { response: ResponseEvent; isNew: boolean } {
    const earlier = this.#open.get(event.id);
    const response = earlier ? merged(earlier, event) : event;
    this.#open.set(event.id, response);
    for (const [id, oldest] of this.#open) {
      if (this.#open.size <= OPEN_RESPONSES) break;
      this.#addTo(this.#folded, oldest);
      this.#open.delete(id);
    }
    return { response, isNew: !earlier };
  }

  /** The bill replaces the estimate for the responses that it covers. */
  settle(bill: NonNullable<ResultEvent['bill']>): void {
    this.#isUnknown = bill === 'unknown';
    const metered = this.#unbilled();
    const spend =
      typeof bill === 'string'
        ? metered
        : {
            usage: bill.usage ?? metered.usage,
            costUsd: bill.costUsd + this.#correction(bill.guesses),
          };
    this.#billed = add(this.#billed, spend);
    this.#folded.clear();
    this.#open.clear();
  }

  total(): Spend {
    const total = add(this.#billed, this.#unbilled());
    return this.#isUnknown ? { ...total, costUsd: null } : total;
  }

  hasUnbilled(): boolean {
    return this.#open.size > 0;
  }

  /** What our own prices change about the agent's guesses. */
  #correction(guesses: Guess[]): number {
    let correctionUsd = 0;
    for (const guess of guesses) {
      const costUsd = this.#repriced(guess);
      if (costUsd === null) this.guessedModel = guess.model;
      else correctionUsd += costUsd - guess.costUsd;
    }
    return correctionUsd;
  }

  /** A guess is a sum, which hides its requests' tiers. So those that were seen are priced singly. */
  #repriced({ model, usage, ttlS }: Guess): number | null {
    const seen = this.#unbilledByModel().get(plainModelName(model ?? '')) ?? NOTHING;
    const price = priceOf(this.#prices, model);
    if (!price || seen.costUsd === null) return null;
    return seen.costUsd + costOf(beyond(usage, seen.usage), price, ttlS);
  }

  #unbilled(): Spend {
    return [...this.#unbilledByModel().values()].reduce(add, NOTHING);
  }

  #unbilledByModel(): Map<string, Spend> {
    const sums = new Map(this.#folded);
    for (const response of this.#open.values()) this.#addTo(sums, response);
    return sums;
  }

  #addTo(sums: Map<string, Spend>, response: ResponseEvent): void {
    const model = plainModelName(response.model ?? '');
    sums.set(model, add(sums.get(model) ?? NOTHING, this.#price(response)));
  }

  #price(response: ResponseEvent): Spend {
    const { model, ttlS, serviceTier, regionFactor = 1, streamedTokens = 0 } = response;
    const usage = fullest(response.usage, { ...NO_USAGE, output_tokens: streamedTokens });
    if (promptTokens(usage) + usage.output_tokens === 0) return NOTHING;
    const tier = { promptTokens: promptTokens(usage), serviceTier };
    const rates = ratesOf(priceOf(this.#prices, model), tier);
    return { usage, costUsd: rates && costOf(usage, rates, ttlS) * regionFactor };
  }
}

function add(a: Spend, b: Spend): Spend {
  const costUsd = a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd;
  return { usage: addUsage(a.usage, b.usage), costUsd };
}

function merged(earlier: ResponseEvent, later: ResponseEvent): ResponseEvent {
  if (earlier.isProvisional && !later.isProvisional) return later;
  if (later.isProvisional && !earlier.isProvisional) return earlier;
  return {
    ...earlier,
    usage: fullest(earlier.usage, later.usage),
    streamedTokens: later.streamedTokens ?? earlier.streamedTokens,
  };
}

function fullest(a: Usage, b: Usage): Usage {
  return {
    input_tokens: Math.max(a.input_tokens, b.input_tokens),
    cache_read_tokens: Math.max(a.cache_read_tokens, b.cache_read_tokens),
    cache_write_tokens: Math.max(a.cache_write_tokens, b.cache_write_tokens),
    output_tokens: Math.max(a.output_tokens, b.output_tokens),
  };
}

function beyond(whole: Usage, part: Usage): Usage {
  return {
    input_tokens: Math.max(0, whole.input_tokens - part.input_tokens),
    cache_read_tokens: Math.max(0, whole.cache_read_tokens - part.cache_read_tokens),
    cache_write_tokens: Math.max(0, whole.cache_write_tokens - part.cache_write_tokens),
    output_tokens: Math.max(0, whole.output_tokens - part.output_tokens),
  };
}
