// Every command hashes a few short texts, which takes less time than loading node:crypto would.
import { sha256 } from '@noble/hashes/sha2.js';

/** Enough of a hash to notice that a text has changed, without storing the text. */
export function digest(text: string, length = 16): string {
  return Buffer.from(sha256(Buffer.from(text)))
    .toString('hex')
    .slice(0, length);
}
