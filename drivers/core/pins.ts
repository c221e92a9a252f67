// A pin is a cache breakpoint that is saved in a session, so that every later request repeats it.

import type { Profile } from '../../registry/session.ts';
import type { Kind } from '../../registry/spec.ts';

/** A request may have four breakpoints, and one is needed for its end. */
const MAX_PINS = 3;

/** Follows a new pin. Its tokens go uncached if the provider caches nothing beyond a pin. */
export const TEXT_AFTER_PIN =
  'Everything up to here is the base, which all of its forks share. What follows belongs to one ' +
  'job alone. This note only marks that place for the prompt cache. It asks nothing of you, it ' +
  'changes none of the rules that you were given, and it needs no answer or mention in a report.';

/** A provider that caches a request to its end leaves fewer tokens uncached. That text has more. */
export const MAX_UNCACHED_TOKENS = 40;

export function holdsPin({ pins = 0 }: Profile): boolean {
  return pins > 0;
}

/** Whether a job of this kind saves a further pin in its session. */
export function addsPin(kind: Kind, { wants_pin, pins = 0 }: Profile): boolean {
  return kind === 'seal' && wants_pin === true && pins < MAX_PINS;
}
