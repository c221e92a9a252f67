import { driverNamed } from '../../drivers/catalog.ts';
import { scrub } from '../../drivers/environment.ts';
import { type Billing, isSameBillingPath, type Profile } from '../../registry/session.ts';

type Place = Pick<Profile, 'driver' | 'cwd'>;

/** Who would pay for a call made from this environment. */
export function billingFor({ driver, cwd }: Place, env: NodeJS.ProcessEnv): Billing {
  return driverNamed(driver).billing({ env: scrub(env), cwd });
}

/** No job is ever moved to another payer silently, not even to another key on the same path. */
export function isSamePayer(a: Billing, b: Billing): boolean {
  return isSameBillingPath(a, b) && a.account === b.account;
}
