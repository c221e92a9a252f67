// Turns the model's and the tools' messages into events.
import * as v from 'valibot';
import { LONG_TTL_S, SHORT_TTL_S } from '../../registry/prices.ts';
import type { AgentEvent, ResponseEvent } from '../core/events.ts';
import type { Block, WireMessage, WireUsage } from './stream-schema.ts';

const EDITING_TOOLS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];
const EditSchema = v.object({
  file_path: v.optional(v.string()),
  notebook_path: v.optional(v.string()),
});

const US_ONLY_FACTOR = 1.1;

export function responseEvent(message: WireMessage, fromSubagent: boolean): ResponseEvent | null {
  const { id, model, usage: wire, stop_reason: stopReason } = message;
  if (!id || !wire) return null;
  const usage = {
    input_tokens: wire.input_tokens ?? 0,
    cache_read_tokens: wire.cache_read_input_tokens ?? 0,
    cache_write_tokens: wire.cache_creation_input_tokens ?? 0,
    output_tokens: wire.output_tokens ?? 0,
  };
  // A gateway may begin with zeros or a rough count, and give the cache's figures only at the end.
  const isProvisional = !stopReason && usage.cache_read_tokens + usage.cache_write_tokens === 0;
  return {
    type: 'response',
    id,
    model: model ?? null,
    usage,
    ttlS: grantedTtl(wire),
    serviceTier: wire.speed === 'fast' ? 'fast' : undefined,
    regionFactor: wire.inference_geo === 'us' ? US_ONLY_FACTOR : undefined,
    fromSubagent,
    isProvisional,
  };
}

/** The message once its `message_delta` has come, which may repeat or correct any count. */
export function endedMessage(message: WireMessage, last: WireUsage): WireMessage {
  const first = message.usage;
  const input = last.cache_read_input_tokens || last.cache_creation_input_tokens ? last : first;
  const usage = {
    ...input,
    input_tokens: input?.input_tokens || last.input_tokens,
    output_tokens: last.output_tokens ?? first?.output_tokens,
    cache_creation: last.cache_creation ?? first?.cache_creation,
    speed: last.speed ?? first?.speed,
    inference_geo: last.inference_geo ?? first?.inference_geo,
  };
  return { ...message, usage, stop_reason: 'ended' };
}

function grantedTtl({ cache_creation: written }: WireUsage): number | null {
  if (written?.ephemeral_5m_input_tokens) return SHORT_TTL_S;
  return written?.ephemeral_1h_input_tokens ? LONG_TTL_S : null;
}

export function contentEvents({ content = [] }: WireMessage): AgentEvent[] {
  return content.flatMap((block): AgentEvent[] => {
    if (block.type === 'text') return [{ type: 'text', text: block.text ?? '' }];
    if (block.type === 'tool_use') {
      const { name: tool = 'unknown', input = null } = block;
      return [{ type: 'tool_call', tool, input, edits: editedBy(tool, input) }];
    }
    if (block.type !== 'tool_result') return [];
    return [{ type: 'tool_result', text: resultText(block), failed: block.is_error ?? false }];
  });
}

function editedBy(tool: string, input: unknown): string[] {
  if (!EDITING_TOOLS.includes(tool) || !v.is(EditSchema, input)) return [];
  return [input.file_path, input.notebook_path].filter((path) => path !== undefined);
}

export function textOf({ content = [] }: WireMessage): string {
  return content.flatMap((block) => (block.type === 'text' && block.text) || []).join('\n');
}

function resultText({ content = '' }: Block): string {
  return typeof content === 'string' ? content : content.map(({ text = '' }) => text).join('\n');
}
