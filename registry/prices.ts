import * as v from 'valibot';
import { decodeText } from '../system/decode.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { readRange, statIfPresent } from '../system/files.ts';
import { parseJson } from '../system/records.ts';
import { listedPrice } from './listed-price.ts';
import { assertUsableOverride } from './overrides.ts';
import type { Usage } from './progress.ts';
import type { Run } from './run.ts';

const RateSchema = v.pipe(v.number(), v.finite(), v.minValue(0));

/** USD per million tokens. */
const RatesSchema = v.strictObject({
  input: RateSchema,
  cache_read: RateSchema,
  output: RateSchema,
  /** By default 1.25 and 2 times the input price. */
  cache_write: v.optional(RateSchema),
  cache_write_1h: v.optional(RateSchema),
});
export type Rates = v.InferOutput<typeof RatesSchema>;

/** Its own rates are those of a short prompt at the standard service tier. */
const PriceSchema = v.strictObject({
  ...RatesSchema.entries,
  /** The rates of a whole request whose prompt, cached or not, has more than `above_tokens`. */
  long_prompts: v.optional(
    v.array(v.strictObject({ above_tokens: RateSchema, ...RatesSchema.entries })),
  ),
  /** What each service tier multiplies the rates by. Without this, all tiers cost the same. */
  service_tiers: v.optional(v.record(v.string(), RateSchema)),
});
export type Price = v.InferOutput<typeof PriceSchema>;
export type PriceTable = ReadonlyMap<string, Price>;

/**
 * The current models, which the price library lacks or is too slow to load for. Tests hold the rows
 * to the library's, and the Claude rows to what Claude Code itself charges.
 */
export const BUILT_IN_PRICES: PriceTable = new Map<string, Price>([
  ['claude-fable-5-2', { input: 8, cache_read: 0.2, output: 40, service_tiers: { fast: 2 } }],
  ['claude-opus-5-6', { input: 4, cache_read: 0.2, output: 20, service_tiers: { fast: 2 } }],
  ['claude-opus-5-5', { input: 4, cache_read: 0.2, output: 20, service_tiers: { fast: 2 } }],
  ['claude-opus-5', { input: 5, cache_read: 0.5, output: 25, service_tiers: { fast: 2 } }],
  ['claude-opus-4-8', { input: 5, cache_read: 0.5, output: 25, service_tiers: { fast: 2 } }],
  ['claude-opus-4-7', { input: 5, cache_read: 0.5, output: 25, service_tiers: { fast: 6 } }],
  ['claude-opus-4-6', { input: 5, cache_read: 0.5, output: 25, service_tiers: { fast: 6 } }],
  ['claude-sonnet-5-6', { input: 2, cache_read: 0.1, output: 10 }],
  ['claude-sonnet-5-5', { input: 2, cache_read: 0.1, output: 10 }],
  ['claude-sonnet-5', { input: 2, cache_read: 0.2, output: 10 }],
  ['claude-sonnet-4-6', { input: 3, cache_read: 0.3, output: 15 }],
  [
    'claude-haiku-5-5',
    {
      input: 0.1,
      cache_read: 0.01,
      output: 0.5,
      long_prompts: [{ above_tokens: 100_000, input: 0.5, cache_read: 0.05, output: 2.5 }],
    },
  ],
  ['claude-haiku-4-5', { input: 1, cache_read: 0.1, output: 5 }],
  ['gpt-6.3-astra', withOpenAiTiers({ input: 8, cache_read: 0.4, output: 40 })],
  ['gpt-6.1-sol', withOpenAiTiers({ input: 2, cache_read: 0.1, output: 10 })],
  ['gpt-6-astra', withOpenAiTiers({ input: 10, cache_read: 1, output: 50 })],
  ['gpt-6-sol', withOpenAiTiers({ input: 2, cache_read: 0.2, output: 10 })],
  ['gpt-6-luna', withOpenAiTiers({ input: 0.1, cache_read: 0.01, output: 0.5 })],
  ['gpt-5.6-sol', withOpenAiTiers({ input: 4, cache_read: 0.4, output: 20 })],
  ['gpt-5.6-terra', withOpenAiTiers({ input: 2, cache_read: 0.2, output: 12 })],
  ['gpt-5.6-luna', withOpenAiTiers({ input: 0.2, cache_read: 0.02, output: 1.2 })],
  ['gpt-5.5', withOpenAiTiers({ input: 5, cache_read: 0.5, cache_write: 5, output: 30 }, 2.5)],
]);

function withOpenAiTiers(rates: Rates, fast = 2): Price {
  const long = { ...scaled(rates, 2), output: roundUsd(rates.output * 1.5) };
  return {
    ...rates,
    long_prompts: [{ above_tokens: 272_000, ...long }],
    service_tiers: { fast, flex: 0.5 },
  };
}

const listedPrices = new Map<string, Price | null>();

export function readPrices(run: Run): PriceTable {
  const path = run.path('prices.json');
  const stats = statIfPresent(path);
  if (!stats) return BUILT_IN_PRICES;
  assertUsableOverride(run, 'prices.json');

  const text = decodeText(readRange(path, 0, stats.size)) ?? '';
  const parsed = v.safeParse(v.record(v.string(), PriceSchema), parseJson(text));
  if (parsed.success) return new Map([...BUILT_IN_PRICES, ...Object.entries(parsed.output)]);
  const field = v.getDotPath(parsed.issues[0]);
  throw new ForksError(
    'bad_prices',
    field ? `${path}: ${field} is not a price.` : `${path} is not a JSON object.`,
    'Write {"MODEL": {"input": 2, "cache_read": 0.1, "output": 10}}, in USD per million tokens.',
  );
}

/** The run's and the built-in prices come first, and then the price library's. */
export function priceOf(prices: PriceTable, model: string | null): Price | null {
  if (model === null) return null;
  // A report asks for every line of the ledger, and most models are listed by their own name.
  const exact = prices.get(model);
  if (exact) return exact;
  const name = plainModelName(model);
  const known = prices.get(name);
  if (known) return known;
  if (!listedPrices.has(name)) listedPrices.set(name, listedPrice(name));
  return listedPrices.get(name) ?? null;
}

/** What decides the rates of one request, besides its model. */
export interface RequestTier {
  promptTokens: number;
  /** Absent for the standard one. */
  serviceTier?: string | undefined;
}

/** Null if the model has no known price, or none for that service tier. */
export function ratesOf(price: Price | null, { promptTokens, serviceTier }: RequestTier) {
  if (!price) return null;
  const { long_prompts: longPrompts = [], service_tiers: factors } = price;
  const [rates = price] = longPrompts
    .filter(({ above_tokens }) => promptTokens > above_tokens)
    .sort((a, b) => b.above_tokens - a.above_tokens);
  const factor = factors && serviceTier ? new Map(Object.entries(factors)).get(serviceTier) : 1;
  return factor === undefined ? null : scaled(rates, factor);
}

function scaled(rates: Rates, factor: number): Rates {
  return {
    input: rates.input * factor,
    cache_read: rates.cache_read * factor,
    output: rates.output * factor,
    cache_write: rates.cache_write && rates.cache_write * factor,
    cache_write_1h: rates.cache_write_1h && rates.cache_write_1h * factor,
  };
}

/** Drops what providers add to a model's name: a region, a date, a version, a window size. */
export function plainModelName(model: string): string {
  return model
    .toLowerCase()
    .replace(/^(.*anthropic[./]|openai\/)/, '')
    .replace(/([-@]\d{8})?(-v\d+(:\d+)?)?(\[\w+\])?$/, '');
}

export const SHORT_TTL_S = 300;
export const LONG_TTL_S = 3600;

export function writeRate(rates: Rates, ttlS: number | null): number {
  if (ttlS === LONG_TTL_S) return rates.cache_write_1h ?? rates.input * 2;
  return rates.cache_write ?? rates.input * 1.25;
}

export function costOf(usage: Usage, rates: Rates, ttlS: number | null): number {
  const perMillion =
    usage.input_tokens * rates.input +
    usage.cache_read_tokens * rates.cache_read +
    usage.cache_write_tokens * writeRate(rates, ttlS) +
    usage.output_tokens * rates.output;
  return perMillion / 1e6;
}

/** Drops the noise that sums of floats leave in the last digits. */
export function roundUsd(amount: number): number {
  return Math.round(amount * 1e8) / 1e8;
}

/** For supervision, which a mistake in `prices.json` must not stop. Launches report that. */
export function readPricesLeniently(run: Run): PriceTable {
  return orNull(() => readPrices(run)) ?? BUILT_IN_PRICES;
}
