import type { ResponseEvent } from '../../drivers/core/events.ts';
import { LONG_TTL_S, SHORT_TTL_S } from '../../registry/prices.ts';
import { NO_USAGE, promptTokens } from '../../registry/progress.ts';
import { tokensInBytes } from '../../registry/tokens.ts';
import { statIfPresent } from '../../system/files.ts';
import { PACK_FILE } from '../packing/pack.ts';
import { SYSTEM_TOKENS } from '../packing/window.ts';
import type { Job } from './job.ts';
import type { StreamState } from './stream-state.ts';

/**
 * An estimate of the request that an agent was waiting on when it died, if there was one. It reads
 * the conversation so far from the cache, and writes what is known to be new.
 */
export function unansweredRequest(job: Job, state: StreamState): ResponseEvent | null {
  if (state.awaitedSince === null || state.result || state.fatal) return null;
  // An agent whose tool is killed announces its next request, but mostly dies before it sends it.
  if (Date.parse(state.awaitedSince) >= stoppedAtMs(job)) return null;

  const { profile, parent } = job.start.lineage;
  const model = state.lastResponse?.model ?? state.model ?? profile.model;
  const last = state.lastResponse?.usage;
  const read = last ? promptTokens(last) : (parent?.tokens ?? 0);
  const written = last
    ? last.output_tokens
    : (parent?.tail_tokens ?? SYSTEM_TOKENS) + tokensInBytes(openingBytes(job), model);
  const askedTtlS =
    job.driver.models.cacheTtlS ?? (profile.ttl_s > SHORT_TTL_S ? LONG_TTL_S : null);
  return {
    type: 'response',
    id: 'unanswered',
    model,
    usage: { ...NO_USAGE, cache_read_tokens: read, cache_write_tokens: written },
    ttlS: state.grantedTtlS ?? askedTtlS,
    serviceTier: state.serviceTier,
    fromSubagent: false,
  };
}

/** Infinity if nobody asked for the agent's end. */
function stoppedAtMs({ run, id }: Job): number {
  const requests = ['stop.json', 'stop-agent.json'].map((file) =>
    statIfPresent(run.jobPath(id, file)),
  );
  return Math.min(...requests.flatMap((stats) => (stats ? Math.floor(stats.mtimeMs) : [])));
}

function openingBytes({ run, id }: Job): number {
  const sizeOf = (file: string) => statIfPresent(run.jobPath(id, file))?.size ?? 0;
  return sizeOf(PACK_FILE) + sizeOf('prompt.md');
}
