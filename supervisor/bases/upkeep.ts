import type { Base } from '../../registry/bases.ts';
import { type PriceTable, priceOf } from '../../registry/prices.ts';
import { affordablePings } from './economics.ts';
import { areMissesAccepted, warmthOf } from './warmth.ts';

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
