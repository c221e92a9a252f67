import * as v from 'valibot';
import { isoTime } from '../../system/records.ts';

/** A field of an agent's data that may be absent or of another type without spoiling the rest. */
export function lenient<T>(schema: v.GenericSchema<unknown, T>) {
  return v.fallback(v.optional(schema), undefined);
}

/** A count or an amount. Anything else, a negative or infinite number too, reads as absent. */
export const AmountSchema = lenient(v.pipe(v.number(), v.minValue(0), v.maxValue(1e12)));

const YEAR_3000_S = 32_503_680_000;

/** A time that an agent gives in seconds since 1970. Null if it cannot be one. */
export function fromEpoch(seconds: number | null | undefined): string | null {
  return seconds && seconds < YEAR_3000_S ? isoTime(seconds * 1000) : null;
}
