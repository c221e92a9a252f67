import { driverNamed } from '../../drivers/catalog.ts';
import type { AgentPlace } from '../../drivers/installation.ts';
import { agentEnv } from '../../drivers/installation.ts';
import { type Billing, isSameBillingPath } from '../../registry/session.ts';

/** Who would pay for a call made from this environment. */
export function billingFor(
  place: AgentPlace,
  env: NodeJS.ProcessEnv,
  trustsProject?: boolean,
): Billing {
  const at = { env: agentEnv(place, env), cwd: place.cwd, trustsProject };
  const billing = {
    ...driverNamed(place.driver).billing(at),
    ...(trustsProject && { trusts_project: true }),
  };
  return { ...billing, ...place.payer_aliases?.[billing.path] };
}

/** No job is ever moved to another payer silently, not even to another key on the same path. */
export function isSamePayer(a: Billing, b: Billing): boolean {
  return isSameBillingPath(a, b) && a.account === b.account;
}
