import type { LimitWindow } from '../../registry/progress.ts';
import type { AgentEvent } from '../core/events.ts';
import { fromEpoch } from '../core/lenient.ts';
import { isSandboxDenial } from './failures.ts';
import { responseEvent, serviceTierOf } from './response.ts';
import type { RateLimits, ResponseItem, RolloutLine } from './schemas.ts';

/** Reads one turn of a rollout for what the output leaves out: model, requests, tokens and limits. */
export class RolloutReader {
  responses = 0;
  effort: string | null = null;
  contextWindow: number | null = null;
  windows: LimitWindow[] = [];
  /** Codex has said that it leaves the session's service tier out of its requests. */
  omitsServiceTier = false;
  readonly #threadId: string;
  #model: string | null = null;
  #serviceTier: string | undefined;
  #version: string | null = null;
  /** The latest tool call, until its output comes. */
  #call: ResponseItem | null = null;
  #isOver = false;

  constructor(threadId: string) {
    this.#threadId = threadId;
  }

  read({ type, payload, timestamp: at }: RolloutLine): AgentEvent[] {
    // Later turns belong to later jobs, or to a person who opened the session.
    if (this.#isOver) return [];
    switch (type) {
      case 'session_meta':
        if (payload.id === this.#threadId) this.#version = payload.cli_version ?? null;
        return [];
      case 'turn_context':
        this.#model = payload.model ?? this.#model;
        this.effort = payload.effort ?? null;
        return [...this.#settings(), { type: 'request', at }];
      case 'response_item':
        return this.#item(payload, at);
      case 'compacted':
        return [{ type: 'compacted' }];
      case 'token_usage_record': {
        // A fork's rollout may begin with a copy of its base's.
        if (payload.thread_id !== this.#threadId) return [];
        const response = responseEvent(
          ++this.responses,
          payload.model ?? this.#model,
          payload.usage,
          this.#sentTier(),
        );
        // After a tool call another request is certain. Saying so now lets a budget prevent it.
        return this.#call ? [response, { type: 'request', at, isForeseen: true }] : [response];
      }
      case 'event_msg':
        this.#isOver = payload.type === 'task_complete' && this.responses > 0;
        this.contextWindow = payload.model_context_window ?? this.contextWindow;
        if (payload.rate_limits) this.windows = windowsOf(payload.rate_limits);
        if (!payload.thread_settings || payload.thread_id !== this.#threadId) return [];
        this.#serviceTier = serviceTierOf(payload.thread_settings.service_tier);
        return [{ type: 'service_tier', tier: this.#sentTier() }];
    }
  }

  #sentTier(): string | undefined {
    return this.omitsServiceTier ? undefined : this.#serviceTier;
  }

  #settings(): AgentEvent[] {
    const version = this.#version;
    const facts = version === null ? null : { version, tools: [], skills: [], plugins: [] };
    const session: AgentEvent = { type: 'session', id: this.#threadId, model: this.#model, facts };
    return this.effort === null ? [session] : [session, { type: 'effort', effort: this.effort }];
  }

  #item(item: ResponseItem, at: string): AgentEvent[] {
    if (item.type === 'custom_tool_call' || item.type === 'function_call') this.#call = item;
    if (item.output === undefined) return [];

    const call = this.#call;
    this.#call = null;
    const request: AgentEvent = { type: 'request', at };
    // A command that the sandbox stopped is missing from the output altogether.
    if (!call || !isSandboxDenial(textOf(item.output))) return [request];
    const input = { call: call.input ?? call.arguments };
    return [{ type: 'denial', denial: { tool: call.name ?? 'unknown', input } }, request];
  }
}

function textOf(output: NonNullable<ResponseItem['output']>): string {
  return typeof output === 'string' ? output : output.map(({ text = '' }) => text).join('\n');
}

function windowsOf(limits: RateLimits): LimitWindow[] {
  return Object.entries(limits).flatMap(([window, use]) => {
    if (use?.used_percent === undefined) return [];
    const { resets_at: seconds } = use;
    const resetsAt = fromEpoch(seconds);
    return [{ window, utilization: use.used_percent / 100, resets_at: resetsAt }];
  });
}
