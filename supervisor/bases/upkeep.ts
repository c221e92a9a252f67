import type { Base } from '../../registry/bases.ts';
import { type PriceTable, priceOf } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import type { Billing } from '../../registry/session.ts';
import { jobSettingsOf } from '../../registry/settings.ts';
import type { UpkeepKind } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { renderTemplate } from '../plan/prompts.ts';
import type { Submission } from '../plan/submit.ts';
import { affordablePings } from './economics.ts';
import { areMissesAccepted, warmthOf } from './warmth.ts';

/** One short request needs no longer, and forks may be waiting for it. */
const UPKEEP_SETTINGS = jobSettingsOf({ max_minutes: 10, unattended: true });

export function upkeepJob(run: Run, base: Base, kind: UpkeepKind, billing: Billing): Submission {
  return {
    spec: {
      name: base.name,
      base: base.name,
      kind,
      driver: base.profile.driver,
      settings: UPKEEP_SETTINGS,
      billing,
    },
    brief: '',
    // Launches report a bad override. One that was spoilt since must not hold up their jobs.
    // With the same text twice, a ping would read the last ping's entry and not refresh the base's.
    prompt: (job) =>
      orNull(() => renderTemplate(run, 'upkeep', { job })) ??
      renderTemplate(null, 'upkeep', { job }),
  };
}

/** Whether pings can still keep the base warm for less than a revival would cost. */
export function isWorthKeepingWarm(base: Base, prices: PriceTable, now: number): boolean {
  const { head, warmth, profile } = base;
  if (!head || base.expired || areMissesAccepted(base, now) || warmthOf(base, now) === 'cold')
    return false;
  const hasPingFailed = (warmth.ping_failed_at ?? '') > (warmth.touched_at ?? '');
  return (
    !hasPingFailed && warmth.pings_since_use < affordablePings(head, priceOf(prices, profile.model))
  );
}

export function isKeptWarm({ keep_warm }: Base, now: number): boolean {
  return keep_warm !== null && Date.parse(keep_warm.until) > now;
}
