import { SHORT_TTL_S } from '../../registry/prices.ts';
import type { ResponseEvent } from '../core/events.ts';
import type { WireUsage } from './schemas.ts';

/** OpenAI keeps an entry for at least this long from GPT-5.6 on. */
const CURRENT_TTL_S = 1800;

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
  const ttlS = hasCurrentCache(model) ? CURRENT_TTL_S : SHORT_TTL_S;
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

/** A model whose name gives no version is taken for an old one: a base is then cold too early. */
function hasCurrentCache(model: string | null): boolean {
  const [, major = 0, minor = 0] = model?.match(/gpt-(\d+)(?:\.(\d+))?/) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 6);
}
