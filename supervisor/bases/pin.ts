// Whether the provider honours a base's pin, and what becomes of the base if it does not.

import { addsPin, holdsPin, MAX_UNCACHED_TOKENS } from '../../drivers/core/pins.ts';
import type { Base } from '../../registry/bases.ts';
import type { Result } from '../../registry/result.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import { oneLine } from '../../system/text.ts';

const MAX_DETAIL = 200;
/** One request of a fork leaves a few tokens uncached at best. */
const MAX_UNCACHED_FORK_TOKENS = 1024;

/** What a job that sent a pin has shown against it, if anything. */
export function pinFault({ kind }: Spec, { profile }: Lineage, result: Result): string | null {
  const isNew = addsPin(kind, profile);
  if (!isNew && !holdsPin(profile)) return null;
  const detail = oneLine(result.reason_detail ?? result.status, MAX_DETAIL);
  // A seal differs from the training before it only by the pin, so any objection is to that.
  if (isNew ? result.api_error_status === 400 : isPinRefusal(result)) {
    return `the provider refused it (${detail})`;
  }
  const { input_tokens: uncached = 0, cache_write_tokens: written = 0 } = result.usage ?? {};
  const isUncached = isNew
    ? uncached > MAX_UNCACHED_TOKENS
    : uncached > MAX_UNCACHED_FORK_TOKENS && written === 0;
  return isUncached ? 'the provider did not cache what came after it' : null;
}

export function isPinRefusal({ api_error_status: status, reason_detail: detail }: Result): boolean {
  return status === 400 && /cache_control/.test(detail ?? '');
}

/** The base once a seal has pinned its head. */
export function withPin(sealed: Base, before: Base): Base {
  const { profile, head } = before;
  return {
    ...sealed,
    profile: { ...profile, pins: (profile.pins ?? 0) + 1 },
    unpinned_head: holdsPin(profile) ? undefined : (head ?? undefined),
  };
}

/** The base with ordinary forks, if it has a head without a pin to go back to. */
export function withoutPin(base: Base, job: string, fault: string): Base {
  const { name, profile, unpinned_head: unpinned } = base;
  const isStuck = holdsPin(profile) && !unpinned;
  const outcome = isStuck
    ? `Its session keeps an earlier pin: train ${name} again without one.`
    : 'It gets ordinary forks.';
  const failed = {
    ...base,
    profile: { ...profile, wants_pin: false },
    pin_failure: `The pin of ${name} failed in ${job}: ${fault}. ${outcome}`,
  };
  if (!unpinned) return failed;
  return {
    ...failed,
    profile: { ...failed.profile, pins: undefined },
    head: unpinned,
    unpinned_head: undefined,
    // Forks have refreshed only the pinned head's entry since.
    warmth: { ...base.warmth, touched_at: unpinned.requested_at, hit_at: null, probe: null },
  };
}
