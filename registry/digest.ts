import { createHash } from 'node:crypto';

/** Enough of a hash to notice that a text has changed, without storing the text. */
export function digest(text: string, length = 16): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
