import { driverNamed } from '../../drivers/catalog.ts';
import { agentEnv } from '../../drivers/installation.ts';
import { type Billing, isSameBillingPath, type Profile } from '../../registry/session.ts';

type Place = Pick<Profile, 'driver' | 'cwd' | 'installation'>;

/** What release 0.1 recorded for the payers that it did not know. */
const OLD_RECORDS: Record<string, Partial<Billing>> = {
  console: { path: 'subscription' },
  profile: { path: 'subscription' },
  federation: { path: 'subscription' },
  anthropic_google_cloud: { path: 'subscription', endpoint: null },
  gateway: { path: 'auth_token' },
  anthropic_aws: { endpoint: null },
  mantle: { endpoint: null },
};

/** Who would pay for a call made from this environment. */
export function billingFor(place: Place, env: NodeJS.ProcessEnv, trustsProject?: boolean): Billing {
  const at = { env: agentEnv(place, env), cwd: place.cwd, trustsProject };
  const billing = {
    ...driverNamed(place.driver).billing(at),
    ...(trustsProject && { trusts_project: true }),
  };
  // A base of that release must not seem to have changed its payer.
  return place.installation ? billing : { ...billing, ...OLD_RECORDS[billing.path] };
}

/** No job is ever moved to another payer silently, not even to another key on the same path. */
export function isSamePayer(a: Billing, b: Billing): boolean {
  return isSameBillingPath(a, b) && a.account === b.account;
}
