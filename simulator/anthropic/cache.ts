import type { World } from '../model/world.ts';
import type { Prefix } from './request.ts';

const LOOK_BACK_BLOCKS = 20;
const MINIMUM_CACHED_TOKENS = 1024;
const TTL_MS = { '5m': 5 * 60_000, '1h': 60 * 60_000 };

export interface CacheUse {
  uncached: number;
  read: number;
  written: { '5m': number; '1h': number };
  /** Makes the written entries readable. Call it when the response begins. */
  publish(): void;
}

/** Applies Anthropic's documented prompt cache rules to one request. */
export function useCache(world: World, prefixes: Prefix[]): CacheUse {
  const startedAt = world.now();
  const hit = longestCachedPrefix(world, prefixes, startedAt);
  const read = hit?.tokens ?? 0;

  const refreshed = hit && world.cache.get(hit.key);
  if (refreshed) refreshed.expiresAt = startedAt + refreshed.ttlMs;

  const written = { '5m': 0, '1h': 0 };
  const entries = new Map<string, number>();
  let cached = read;
  for (const { key, tokens, breakpoint } of prefixes) {
    if (!world.caching || breakpoint === null || tokens < MINIMUM_CACHED_TOKENS) continue;
    if (key !== hit?.key) entries.set(key, TTL_MS[breakpoint]);
    written[breakpoint] += Math.max(0, tokens - cached);
    cached = Math.max(cached, tokens);
  }

  return {
    uncached: (prefixes.at(-1)?.tokens ?? 0) - cached,
    read,
    written,
    publish() {
      for (const [key, ttlMs] of entries) {
        world.cache.set(key, { expiresAt: startedAt + ttlMs, ttlMs });
      }
    },
  };
}

function longestCachedPrefix(world: World, prefixes: Prefix[], now: number): Prefix | undefined {
  const withinLookBack = (index: number) =>
    prefixes.slice(index, index + LOOK_BACK_BLOCKS).some(({ breakpoint }) => breakpoint !== null);
  return prefixes.findLast(
    ({ key }, index) => (world.cache.get(key)?.expiresAt ?? 0) > now && withinLookBack(index),
  );
}
