// The telemetry line that Codex can print on standard error after each response.
import * as v from 'valibot';
import { serviceTierOf } from './response.ts';
import { type WireUsage, WireUsageSchema } from './schemas.ts';

/** For RUST_LOG: errors, and those lines alone. */
export const TRACE_FILTER = 'error,codex_otel.trace_safe[{input_token_count}]=info';

export interface Trace {
  model: string | undefined;
  effort: string | undefined;
  serviceTier: string | undefined;
  usage: WireUsage;
}

export function parseTrace(line: string): Trace | null {
  if (!line.includes('codex_otel.trace_safe')) return null;
  const field = (name: string) => line.match(new RegExp(` ${name}="?([^" \n]+)`))?.[1];
  const usage = v.parse(WireUsageSchema, {
    input_tokens: Number(field('input_token_count')),
    cached_input_tokens: Number(field('cached_token_count')),
    cache_write_input_tokens: Number(field('cache_write_token_count')),
    output_tokens: Number(field('output_token_count')),
  });
  // Opening a connection can be reported as a response that used nothing.
  if (!usage.input_tokens || !usage.output_tokens) return null;
  return {
    model: field('model'),
    effort: field('model_reasoning_effort'),
    serviceTier: serviceTierOf(field('service_tier')),
    usage,
  };
}
