// Prices from @pydantic/genai-prices, for models that the built-in table lacks.
import type { ModelPrice } from '@pydantic/genai-prices';
import { orNull } from '../system/errors.ts';
import { loadPriceLibrary } from './price-library.cjs';

/** In USD per million tokens, at the lowest tier. The library is large, and loads on first use. */
export function listedPrice(model: string) {
  const rates = orNull(() => loadPriceLibrary().calcPrice({}, model)?.model_price) ?? {};
  const [input, output] = [lowestTier(rates.input_mtok), lowestTier(rates.output_mtok)];
  if (input === undefined || output === undefined) return null;
  // A provider with no rate for its cache charges those tokens as any others.
  const cacheWrite = lowestTier(rates.cache_write_mtok);
  return {
    input,
    output,
    cache_read: lowestTier(rates.cache_read_mtok) ?? input,
    cache_write: cacheWrite ?? input,
    cache_write_1h: lowestTier(rates.cache_write_1h_mtok) ?? (cacheWrite ? undefined : input),
  };
}

function lowestTier(rate: ModelPrice[string]): number | undefined {
  return typeof rate === 'object' ? rate.base : rate;
}
