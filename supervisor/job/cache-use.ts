import type { ResponseEvent } from '../../drivers/core/events.ts';
import { promptTokens } from '../../registry/progress.ts';

/** Some models cache nothing below this size. */
const SMALLEST_CACHED_TOKENS = 4096;
const MISS_SHARE = 0.5;

/** How the requests of a job's main conversation fared in the cache. */
export class CacheUse {
  /** The first response, once its counts can be trusted. */
  first: ResponseEvent | null = null;
  /** Later requests that did not find what the one before them had sent. */
  laterMisses = 0;
  #responses = 0;
  #unjudged: ResponseEvent | null = null;
  #expectedTokens = 0;

  see(response: ResponseEvent, isNew: boolean): void {
    if (isNew) {
      this.settle();
      this.#responses++;
    }
    if (this.#responses === 1 && this.first) this.first = response;
    if (!isNew && this.#unjudged?.id !== response.id) return;
    this.#unjudged = response;
    if (!response.isProvisional) this.settle();
  }

  /** Judges the latest response, whose counts will not change any more. */
  settle(): void {
    const response = this.#unjudged;
    this.#unjudged = null;
    const sentTokens = response ? promptTokens(response.usage) : 0;
    if (!response || sentTokens === 0) return;
    if (this.#responses === 1) this.first = response;
    // A request that is shorter than the last one has had something taken out, and must miss.
    const isJudged =
      this.#expectedTokens >= SMALLEST_CACHED_TOKENS && sentTokens >= this.#expectedTokens;
    if (isJudged && response.usage.cache_read_tokens < this.#expectedTokens * MISS_SHARE) {
      this.laterMisses++;
    }
    this.#expectedTokens = sentTokens;
  }

  /** After a compaction, or on another model, there is nothing in the cache to find. */
  expectNothing(): void {
    this.settle();
    this.#expectedTokens = 0;
  }
}
