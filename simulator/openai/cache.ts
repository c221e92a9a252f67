import type { World } from '../model/world.ts';
import type { Prefix } from './request.ts';

const MINIMUM_CACHED_TOKENS = 1024;
const CACHE_STEP_TOKENS = 128;

export interface CacheUse {
  total: number;
  read: number;
  written: number;
  /** Makes the written entries readable. Call it when the response begins. */
  publish(): void;
}

/** OpenAI's cache has no breakpoints: it holds every prefix of a request, from its last use. */
export function useCache(world: World, prefixes: Prefix[], ttlMs: number): CacheUse {
  const startedAt = world.now();
  const cacheable = prefixes.filter(
    ({ tokens }) => world.caching && tokens >= MINIMUM_CACHED_TOKENS,
  );
  const hit = cacheable.findLast(({ key }) => (world.cache.get(key)?.expiresAt ?? 0) > startedAt);
  const read = wholeSteps(hit);
  return {
    total: prefixes.at(-1)?.tokens ?? 0,
    read,
    written: wholeSteps(cacheable.at(-1)) - read,
    publish() {
      for (const { key } of cacheable) {
        world.cache.set(key, { expiresAt: startedAt + ttlMs, ttlMs });
      }
    },
  };
}

function wholeSteps(prefix: Prefix | undefined): number {
  return Math.floor((prefix?.tokens ?? 0) / CACHE_STEP_TOKENS) * CACHE_STEP_TOKENS;
}
