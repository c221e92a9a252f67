import type { ResponseEvent } from '../core/events.ts';
import { openAiTtlS } from '../core/openai-cache.ts';
import type { WireUsage } from './schemas.ts';

export function responseEvent(
  number: number,
  model: string | null,
  wire: WireUsage,
  serviceTier?: string,
): ResponseEvent {
  const read = wire.cached_input_tokens ?? 0;
  const written = wire.cache_write_input_tokens ?? 0;
  const usage = {
    input_tokens: Math.max(0, (wire.input_tokens ?? 0) - read - written),
    cache_read_tokens: read,
    cache_write_tokens: written,
    output_tokens: wire.output_tokens ?? 0,
  };
  const ttlS = openAiTtlS(model);
  return {
    type: 'response',
    id: String(number),
    model,
    usage,
    ttlS,
    serviceTier,
    fromSubagent: false,
  };
}

/** The tier under the name that prices give it, or undefined for the standard one. */
export function serviceTierOf(name: string | undefined): string | undefined {
  if (name === 'priority') return 'fast';
  return name === 'default' || name === 'auto' ? undefined : name;
}
