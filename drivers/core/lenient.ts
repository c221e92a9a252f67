import * as v from 'valibot';

/** A field of an agent's data that may be absent or of another type without spoiling the rest. */
export function lenient<T>(schema: v.GenericSchema<unknown, T>) {
  return v.fallback(v.optional(schema), undefined);
}

/** A count or an amount. Anything else, a negative or infinite number too, reads as absent. */
export const AmountSchema = lenient(v.pipe(v.number(), v.minValue(0), v.maxValue(1e12)));
