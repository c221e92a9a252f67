import {
  type CacheReport,
  promptTokens,
  type Usage,
  type Verdict,
} from '../../registry/progress.ts';
import type { Session } from '../../registry/session.ts';

const HIT_SHARE = 0.9;
const MISS_SHARE = 0.1;
/** No agent's own tools and system prompt come near this. */
const LARGEST_SYSTEM_PREFIX = 25_000;

type BaseSize = Pick<Session, 'tokens' | 'system_tokens'>;

/** Compares a job's first request with the base that it started from. */
export function cacheReport(first: Usage | null, base: BaseSize | null): CacheReport {
  return {
    verdict: first && base && verdictOf(first.cache_read_tokens, base),
    read_tokens: first?.cache_read_tokens ?? null,
    written_tokens: first?.cache_write_tokens ?? null,
    base_tokens: base?.tokens ?? null,
  };
}

function verdictOf(readTokens: number, base: BaseSize): Verdict {
  if (readTokens > 0 && readTokens >= base.tokens * HIT_SHARE) return 'hit';
  return readTokens < base.tokens * MISS_SHARE || readTokens <= base.system_tokens
    ? 'miss'
    : 'partial';
}

/**
 * The first entry that is a base's own is written at the end of its first request. So a shorter
 * read found only the system prefix that all of the agent's sessions share.
 */
export function systemTokensBound(firstTrainingRequest: Usage): number {
  const ceiling = Math.max(LARGEST_SYSTEM_PREFIX, firstTrainingRequest.cache_read_tokens);
  return Math.min(promptTokens(firstTrainingRequest) - 1, ceiling);
}
