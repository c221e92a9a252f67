// Where Claude Code's requests get their cache breakpoints.
import { SHORT_TTL_S } from '../../registry/prices.ts';
import type { Profile } from '../../registry/session.ts';
import type { Kind } from '../../registry/spec.ts';
import type { Surroundings } from '../core/driver.ts';
import { addsPin, holdsPin, TEXT_AFTER_PIN } from '../core/pins.ts';
import { effectiveEnv } from './settings.ts';

const PIN_VARIABLES = ['DISABLE_PROMPT_CACHING', 'CLAUDE_CODE_EXTRA_BODY'];

export function cacheEnv(kind: Kind, profile: Profile): Record<string, string> {
  const ttl = ttlOf(profile);
  if (!holdsPin(profile) && !addsPin(kind, profile)) return { CLAUDE_CODE_PROMPT_CACHE_TTL: ttl };
  const isWork = kind === 'fork' || kind === 'continue';
  return pinnedEnv(isWork ? '5m' : ttl);
}

/** A person takes longer over a turn than a fork does, so their turns get the base's lifetime. */
export function interactiveCacheEnv(profile: Profile): Record<string, string> {
  return holdsPin(profile) ? pinnedEnv(ttlOf(profile)) : {};
}

/** The blocks with which a call's first message begins. */
export function pinBlocks(kind: Kind, profile: Profile): object[] {
  if (!addsPin(kind, profile)) return [];
  return [
    { type: 'text', text: 'The base ends here.', cache_control: breakpoint(ttlOf(profile)) },
    { type: 'text', text: TEXT_AFTER_PIN },
  ];
}

export function pinObstacle(at: Surroundings): string | null {
  const env = effectiveEnv(at);
  const taken = PIN_VARIABLES.find((name) => env[name]);
  return taken ? `it needs ${taken}, which your environment or settings have set.` : null;
}

/**
 * Claude Code's own breakpoints and a pin could make five, or put a short lifetime before a long
 * one, and the API refuses both. So they are turned off, and the API marks the last block itself.
 */
function pinnedEnv(ttl: string): Record<string, string> {
  return {
    DISABLE_PROMPT_CACHING: '1',
    CLAUDE_CODE_EXTRA_BODY: JSON.stringify({ cache_control: breakpoint(ttl) }),
  };
}

function breakpoint(ttl: string) {
  return { type: 'ephemeral', ttl };
}

function ttlOf(profile: Profile): string {
  return profile.ttl_s <= SHORT_TTL_S ? '5m' : '1h';
}
