import * as v from 'valibot';
import { LONG_TTL_S, SHORT_TTL_S } from '../../registry/prices.ts';
import { failed } from '../../registry/result.ts';
import { isoTime, parseJson } from '../../system/records.ts';
import type { Driver, Env, LineReader } from '../core/driver.ts';
import type { AgentEvent, ResponseEvent } from '../core/events.ts';
import { isSameModel } from './models.ts';
import { resultEvent } from './result.ts';
import {
  type Block,
  type Line,
  LineSchema,
  type RateLimit,
  type SystemLine,
  type WireMessage,
  type WireUsage,
} from './stream-schema.ts';

type ReadCall = Parameters<Driver['reader']>[0];

/** The model that Claude Code names on messages that it wrote itself, such as errors. */
const SYNTHETIC = '<synthetic>';
/** One 401 can be an expired login, which the agent refreshes for its next attempt. */
const AUTH_ATTEMPTS = 2;

export function reader(call: ReadCall, env: Env): LineReader {
  const stream = new Stream(call, env);
  return (text) => {
    const parsed = v.safeParse(LineSchema, parseJson(text));
    return parsed.success ? stream.read(parsed.output) : [];
  };
}

class Stream {
  readonly #call: ReadCall;
  readonly #env: Env;
  #streaming: ResponseEvent | null = null;
  #errorCode: string | null = null;
  #earlierTotalUsd: number | null;

  constructor(call: ReadCall, env: Env) {
    this.#call = call;
    this.#env = env;
    const earlier = call.resumes ?? call.parent;
    this.#earlierTotalUsd = earlier ? earlier.total_usd : 0;
  }

  read(line: Line): AgentEvent[] {
    switch (line.type) {
      case 'stream_event':
        return line.parent_tool_use_id ? [] : this.#partialMessage(line.event);
      case 'assistant':
        if (line.message.model !== SYNTHETIC) {
          const response = responseEvent(line.message, line.parent_tool_use_id !== undefined);
          return [...(response ? [response] : []), ...contentEvents(line.message)];
        }
        this.#errorCode = line.error ?? null;
        return (line.message.content ?? []).map(({ text = '' }) => ({ type: 'notice', text }));
      case 'user':
        if (line.isReplay && line.uuid) return [{ type: 'heard', id: line.uuid }];
        return contentEvents(line.message).filter(({ type }) => type === 'tool_result');
      case 'system':
        return this.#system(line);
      case 'rate_limit_event':
        return [limitsEvent(line.rate_limit_info)];
      case 'control_request': {
        const { tool_name: tool, input } = line.request;
        return [{ type: 'approval', approval: { request: line.request_id, tool, input } }];
      }
      case 'control_cancel_request':
        return [{ type: 'approval_withdrawn', request: line.request_id }];
      case 'control_response':
        return [{ type: 'effort', effort: line.response.response.applied.effort }];
      case 'result': {
        const event = resultEvent(line, this.#call.kind, this.#errorCode, this.#earlierTotalUsd);
        this.#earlierTotalUsd = event.sessionTotalUsd;
        this.#errorCode = null;
        return [event];
      }
    }
  }

  /** `message_start` has the input counts, and `message_delta` the final output count. */
  #partialMessage({ message, usage }: { message?: WireMessage; usage?: WireUsage }): AgentEvent[] {
    if (message) {
      this.#streaming = responseEvent(message, false);
    } else if (this.#streaming && usage) {
      this.#streaming = { ...this.#streaming, usage: toUsage(usage) };
    }
    return this.#streaming ? [this.#streaming] : [];
  }

  #system(line: SystemLine): AgentEvent[] {
    switch (line.subtype) {
      case 'init':
        return [...sessionEvents(line), ...this.#substitution(line.model)];
      case 'status':
        return line.status === 'requesting' && line.written_at
          ? [{ type: 'request', at: line.written_at }]
          : [];
      case 'api_retry':
        return [retryEvent(line)];
      case 'permission_denied':
        return [{ type: 'denial', denial: { tool: line.tool_name ?? 'unknown', input: null } }];
      case 'compact_boundary':
        return [{ type: 'compacted' }];
      case 'informational':
        return line.content ? [{ type: 'notice', text: line.content }] : [];
      default:
        return [];
    }
  }

  /** Given a model that its settings do not admit, Claude Code runs another and exits 0. */
  #substitution(actual: string | undefined): AgentEvent[] {
    const requested = this.#call.profile.model;
    if (!requested || !actual || isSameModel(requested, actual, this.#env)) return [];
    const detail = `Asked for ${requested}, but Claude Code substituted ${actual}.`;
    return [{ type: 'fatal', ending: failed('model_refused', detail) }];
  }
}

function sessionEvents(line: SystemLine): AgentEvent[] {
  if (!line.session_id) return [];
  const facts = {
    version: line.claude_code_version ?? null,
    tools: line.tools ?? [],
    skills: line.skills ?? [],
    plugins: (line.plugins ?? []).map(({ name, version, path }) => `${name}@${version ?? path}`),
  };
  return [{ type: 'session', id: line.session_id, model: line.model ?? null, facts }];
}

function retryEvent({ error, error_status: status, attempt = 1 }: SystemLine): AgentEvent {
  const cause = status ? `${error} (${status})` : 'no response';
  if (error !== 'authentication_failed' || attempt < AUTH_ATTEMPTS) {
    return { type: 'notice', text: `API retry ${attempt}: ${cause}` };
  }
  const detail = `The API refused the credentials: ${cause}.`;
  return { type: 'fatal', ending: failed('auth', detail, status ?? null) };
}

function responseEvent(
  { id, model, usage }: WireMessage,
  fromSubagent: boolean,
): ResponseEvent | null {
  if (!id || !usage) return null;
  const ttlS = grantedTtl(usage);
  return { type: 'response', id, model: model ?? null, usage: toUsage(usage), ttlS, fromSubagent };
}

function grantedTtl({ cache_creation: written }: WireUsage): number | null {
  if (written?.ephemeral_5m_input_tokens) return SHORT_TTL_S;
  return written?.ephemeral_1h_input_tokens ? LONG_TTL_S : null;
}

function toUsage(usage: WireUsage) {
  return {
    input_tokens: usage.input_tokens ?? 0,
    cache_read_tokens: usage.cache_read_input_tokens ?? 0,
    cache_write_tokens: usage.cache_creation_input_tokens ?? 0,
    output_tokens: usage.output_tokens ?? 0,
  };
}

function contentEvents({ content = [] }: WireMessage): AgentEvent[] {
  return content.flatMap((block): AgentEvent[] => {
    if (block.type === 'text') return [{ type: 'text', text: block.text ?? '' }];
    if (block.type === 'tool_use') {
      return [{ type: 'tool_call', tool: block.name ?? 'unknown', input: block.input ?? null }];
    }
    if (block.type !== 'tool_result') return [];
    return [{ type: 'tool_result', text: resultText(block), failed: block.is_error ?? false }];
  });
}

function resultText({ content = '' }: Block): string {
  return typeof content === 'string' ? content : content.map(({ text = '' }) => text).join('\n');
}

function limitsEvent({ status, resetsAt, unifiedWindows = {} }: RateLimit): AgentEvent {
  const windows = Object.entries(unifiedWindows).map(([window, use]) => ({
    window,
    utilization: use.utilization ?? null,
    resets_at: fromEpoch(use.resetsAt),
  }));
  return {
    type: 'limits',
    windows,
    blockedUntil: status === 'rejected' ? fromEpoch(resetsAt) : null,
  };
}

const YEAR_3000_S = 32_503_680_000;

function fromEpoch(seconds: number | undefined): string | null {
  return seconds && seconds < YEAR_3000_S ? isoTime(seconds * 1000) : null;
}
