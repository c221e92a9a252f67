import type { Billing } from '../../registry/session.ts';
import { digest } from '../../system/digest.ts';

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
