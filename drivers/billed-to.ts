import { digest } from '../registry/digest.ts';
import type { Billing } from '../registry/session.ts';

/** Too short to test a guessed key against, yet enough to notice another one. */
const HASH_LENGTH = 8;

/** Who pays, in a form that holds no secret. */
export function billedTo(
  path: string,
  endpoint: string | undefined,
  account: string | undefined,
): Billing {
  return {
    path,
    endpoint: endpoint ? digest(endpoint.replace(/\/$/, ''), HASH_LENGTH) : null,
    account: account ? digest(account, HASH_LENGTH) : null,
  };
}
