import * as v from 'valibot';
import { failed, withFault } from '../../registry/result.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { tokensInBytes } from '../../registry/tokens.ts';
import { parseJson } from '../../system/records.ts';
import type { Env, LineReader } from '../core/driver.ts';
import type { AgentEvent, ResponseEvent } from '../core/events.ts';
import { fromEpoch } from '../core/lenient.ts';
import { contentEvents, endedMessage, responseEvent, textOf } from './messages.ts';
import { isSameModel, modelBehind } from './models.ts';
import { type ReadCall, resultEvent, type TurnSoFar } from './result.ts';
import { StopHookWatch } from './stop-hook.ts';
import {
  type Line,
  LineSchema,
  type RateLimit,
  type ResultLine,
  type StreamEvent,
  type SystemLine,
  type WireMessage,
} from './stream-schema.ts';
import { StaleWrites } from './write-guard.ts';

/** The model that Claude Code names on messages that it wrote itself, such as errors. */
const SYNTHETIC = '<synthetic>';
/** One 401 can be an expired login, which the agent refreshes for its next attempt. */
const AUTH_ATTEMPTS = 2;

export function reader(call: ReadCall, env: Env): LineReader {
  const stream = new Stream(call, env);
  return (text, source = 'output') => {
    const parsed = v.safeParse(LineSchema, parseJson(text));
    if (!parsed.success) return [];
    return source === 'transcript' ? stream.recover(parsed.output) : stream.read(parsed.output);
  };
}

class Stream {
  readonly #call: ReadCall;
  readonly #env: Env;
  readonly #modelsBehind = new Map<string, string>();
  #streaming: WireMessage | null = null;
  /** The output of that message so far, until its count comes. */
  #streamedBytes = 0;
  #turn: Omit<TurnSoFar, 'answer'>;
  #stopHook = new StopHookWatch();
  readonly #staleWrites = new StaleWrites();
  /** The turn's latest message in the output, from which the transcript can take over. */
  #lastMessageId: string | undefined;
  #isRecovering = false;

  constructor(call: ReadCall, env: Env) {
    this.#call = call;
    this.#env = env;
    const earlier = call.resumes ?? call.parent;
    const earlierTotalUsd = earlier ? earlier.total_usd : 0;
    this.#turn = { errorCode: null, overruled: null, earlierTotalUsd };
  }

  /** Reads the transcript in place of output that was lost. It has the messages, but no result. */
  recover(line: Line): AgentEvent[] {
    if (line.type !== 'assistant' && line.type !== 'user') return [];
    const { id, model, stop_reason: stopReason } = line.message;
    this.#isRecovering ||= id !== undefined && id === this.#lastMessageId;
    if (!this.#isRecovering) return [];

    const events = this.read(line);
    const text = textOf(line.message);
    if (stopReason !== 'end_turn' || model === SYNTHETIC || !text) return events;
    const turn = { ...this.#turn, answer: this.#stopHook.answer };
    const result = { type: 'result', subtype: 'success', result: text } as const;
    return [...events, resultEvent(result, this.#call, turn)];
  }

  read(line: Line): AgentEvent[] {
    switch (line.type) {
      case 'stream_event':
        return line.parent_tool_use_id ? [] : this.#partialMessage(line.event);
      case 'assistant':
        if (line.message.model !== SYNTHETIC) {
          return this.#wholeMessage(line.message, line.parent_tool_use_id !== undefined);
        }
        this.#turn.errorCode = line.error ?? null;
        return (line.message.content ?? []).map(({ text = '' }) => ({ type: 'notice', text }));
      case 'user':
        if (line.isReplay && line.uuid) return [{ type: 'heard', id: line.uuid }];
        this.#staleWrites.see(line.message);
        return [
          ...this.#stopHook.seeUser(textOf(line.message)),
          ...contentEvents(line.message).filter(({ type }) => type === 'tool_result'),
        ];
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
      case 'result':
        return this.#result(this.#staleWrites.without(line));
    }
  }

  /** `message_start` has the input counts, and `message_delta` the final ones. */
  #partialMessage({ message, delta = {}, usage }: StreamEvent): AgentEvent[] {
    if (message) this.#streaming = message;
    else if (this.#streaming && usage) this.#streaming = endedMessage(this.#streaming, usage);
    if (message || usage) this.#streamedBytes = 0;
    this.#streamedBytes += Buffer.byteLength(Object.values(delta).join(''));
    const responses = this.#streaming ? this.#response(this.#streaming, false) : [];
    return responses.map((response) => ({
      ...response,
      streamedTokens: tokensInBytes(this.#streamedBytes, response.model),
    }));
  }

  #wholeMessage(message: WireMessage, fromSubagent: boolean): AgentEvent[] {
    const content = contentEvents(message);
    if (!fromSubagent) this.#stopHook.seeModel(content);
    return [...this.#response(message, fromSubagent), ...content];
  }

  #response(message: WireMessage, fromSubagent: boolean): ResponseEvent[] {
    if (!fromSubagent) this.#lastMessageId = message.id;
    const model = message.model && this.#modelBehind(message.model);
    const response = responseEvent({ ...message, model }, fromSubagent);
    return response ? [response] : [];
  }

  #modelBehind(id: string): string {
    const at = { env: this.#env, cwd: this.#call.profile.cwd };
    const model = this.#modelsBehind.get(id) ?? modelBehind(id, at);
    if (model !== id) this.#modelsBehind.set(id, model);
    return model;
  }

  #result(line: ResultLine): AgentEvent[] {
    const warnings = this.#stopHook.warnings();
    const event = resultEvent(line, this.#call, { ...this.#turn, answer: this.#stopHook.answer });
    this.#turn = { errorCode: null, overruled: null, earlierTotalUsd: event.sessionTotalUsd };
    this.#stopHook = new StopHookWatch();
    this.#lastMessageId = undefined;
    this.#isRecovering = false;
    return [...warnings, event];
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
      case 'model_fallback':
      case 'model_refusal_fallback':
        return this.#fallback(line);
      case 'compact_boundary':
        return [{ type: 'compacted' }];
      case 'informational':
        return line.content ? [{ type: 'notice', text: line.content }] : [];
      default:
        return [];
    }
  }

  /** Each model has a cache of its own, so upkeep on another one would be of no use. */
  #fallback({ fallback_model: model, trigger, scope, content }: SystemLine): AgentEvent[] {
    if (!model || scope === 'local') return [];
    const events: AgentEvent[] = [
      { type: 'fallback', model },
      { type: 'notice', text: content ?? `Switched to ${model}.` },
    ];
    if (!isUpkeep(this.#call.kind)) return events;
    const detail = `The base's model did not answer, and Claude Code fell back to ${model}.`;
    const fault = trigger === 'overloaded' ? 'overload' : undefined;
    this.#turn.overruled = withFault(failed('api_error', detail), fault);
    return [...events, { type: 'fatal', ending: this.#turn.overruled }];
  }

  /** Given a model that its settings do not admit, Claude Code runs another and exits 0. */
  #substitution(actual: string | undefined): AgentEvent[] {
    const requested = this.#call.profile.model;
    if (!requested || !actual) return [];
    if (isSameModel(this.#modelBehind(requested), this.#modelBehind(actual), this.#env)) return [];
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
