// Schemas for values that users give. The description is the help text of the flag.
import * as v from 'valibot';

export function text(description: string) {
  return v.pipe(v.string(), v.nonEmpty('give a value'), v.description(description));
}

export function flag(description: string) {
  return v.pipe(v.boolean(), v.description(description));
}

export function list(description: string) {
  return v.pipe(v.array(v.string()), v.description(description));
}

/** Keeps sums of times and dates in range. */
const LARGEST_SETTING = 1e9;

export function positive(description: string) {
  const message = 'give a number above 0';
  return v.pipe(
    v.number(message),
    v.gtValue(0, message),
    v.maxValue(LARGEST_SETTING, 'that is too large'),
    v.description(description),
  );
}

export function nonNegative(description: string) {
  const message = 'give a number, 0 or more';
  return v.pipe(
    v.number(message),
    v.minValue(0, message),
    v.maxValue(LARGEST_SETTING, 'that is too large'),
    v.description(description),
  );
}

export function whole(minimum: number, description: string) {
  const message = `give a whole number, ${minimum} or more`;
  return v.pipe(
    v.number(message),
    v.safeInteger(message),
    v.minValue(minimum, message),
    v.description(description),
  );
}

export function flagName(field: string): string {
  return `--${field.replaceAll('_', '-')}`;
}
