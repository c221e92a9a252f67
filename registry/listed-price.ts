// Prices from @pydantic/genai-prices, for models that the built-in table lacks.
import type { ModelPrice } from '@pydantic/genai-prices';
import { orNull } from '../system/errors.ts';
import { loadPriceLibrary } from './price-library.cjs';

const SERVICE_TIERS = ['fast', 'flex'];

/** In USD per million tokens. The library is large, and loads on first use. */
export function listedPrice(model: string) {
  const listed = listedRates(model);
  const rates = ratesAbove(listed, 0);
  if (!rates) return null;

  const starts = Object.values(listed).flatMap((rate) =>
    typeof rate === 'object' ? rate.tiers.map(({ start }) => start) : [],
  );
  const longPrompts = [...new Set(starts)].map((start) => ({
    above_tokens: start,
    ...(ratesAbove(listed, start) ?? rates),
  }));
  // For a tier that it does not list, the library answers with the standard rates.
  const factors = SERVICE_TIERS.flatMap((tier) => {
    const { input } = ratesAbove(listedRates(model, tier), 0) ?? rates;
    return input === rates.input ? [] : [[tier, input / rates.input] as const];
  });
  return {
    ...rates,
    long_prompts: longPrompts.length > 0 ? longPrompts : undefined,
    service_tiers: factors.length > 0 ? Object.fromEntries(factors) : undefined,
  };
}

function listedRates(model: string, serviceTier?: string): ModelPrice {
  const options = serviceTier ? { priceContext: { service_tier: serviceTier } } : {};
  return orNull(() => loadPriceLibrary().calcPrice({}, model, options)?.model_price) ?? {};
}

/** The rates for a prompt that is just above this many tokens. */
function ratesAbove(listed: ModelPrice, tokens: number) {
  const rateOf = (name: string) => {
    const rate = listed[`${name}_mtok`];
    if (typeof rate !== 'object') return rate;
    return rate.tiers.findLast(({ start }) => start <= tokens)?.price ?? rate.base;
  };
  const [input, output] = [rateOf('input'), rateOf('output')];
  if (input === undefined || output === undefined) return null;
  // A provider with no rate for its cache charges those tokens as any others.
  const cacheWrite = rateOf('cache_write');
  return {
    input,
    output,
    cache_read: rateOf('cache_read') ?? input,
    cache_write: cacheWrite ?? input,
    cache_write_1h: rateOf('cache_write_1h') ?? (cacheWrite ? undefined : input),
  };
}
