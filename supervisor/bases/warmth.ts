import type { Base } from '../../registry/bases.ts';
import type { Profile, Session } from '../../registry/session.ts';
import { isoTime } from '../../system/records.ts';

const EXPIRING_SHARE = 0.75;
const COLD_SHARE = 0.9;
const ACCEPTANCE_MS = 60 * 60_000;

export type WarmthState = 'warm' | 'expiring' | 'cold';

export function warmthOf(base: Base, now: number): WarmthState {
  const { head, profile, warmth } = base;
  if (!head || warmth.touched_at === null) return 'cold';
  return stateAfter(now - Date.parse(warmth.touched_at), ttlMs(profile, head));
}

/** For a fork's own session, which only its own requests keep warm. */
export function isSessionCold(profile: Profile, session: Session, now: number): boolean {
  return stateAfter(now - Date.parse(session.requested_at), ttlMs(profile, session)) === 'cold';
}

/** The acceptance covers the queue of that moment and the next hour: the cause may well pass. */
export function areMissesAccepted({ warmth }: Base, at: number): boolean {
  const acceptedAt = warmth.misses_accepted_at;
  return acceptedAt !== null && at < Date.parse(acceptedAt) + ACCEPTANCE_MS;
}

export function warmUntil({ head, profile, warmth }: Base): string | null {
  if (!head || warmth.touched_at === null) return null;
  return isoTime(Date.parse(warmth.touched_at) + ttlMs(profile, head) * COLD_SHARE);
}

function stateAfter(elapsedMs: number, lifetimeMs: number): WarmthState {
  if (elapsedMs >= lifetimeMs * COLD_SHARE) return 'cold';
  return elapsedMs >= lifetimeMs * EXPIRING_SHARE ? 'expiring' : 'warm';
}

function ttlMs(profile: Profile, session: Session): number {
  return Math.min(profile.ttl_s, session.granted_ttl_s ?? profile.ttl_s) * 1000;
}
