import { stripVTControlCharacters } from 'node:util';
import * as v from 'valibot';
import { promptTokens } from '../../registry/progress.ts';
import { type Ending, failed, OK } from '../../registry/result.ts';
import { parseJson } from '../../system/records.ts';
import type { Driver, LineReader } from '../core/driver.ts';
import type { AgentEvent, ResultEvent } from '../core/events.ts';
import { AmountSchema, lenient } from '../core/lenient.ts';
import { failureOf, isDenial, sandboxFailure } from './failures.ts';
import {
  type Assistant,
  AssistantSchema,
  ContentSchema,
  responseEvent,
  textOf,
  UsageSchema,
  type WireUsage,
} from './messages.ts';

type ReadCall = Parameters<Driver['reader']>[0];

/** Those whose type starts with `forks_` are printed by the extension. */
const LineSchema = v.variant('type', [
  v.object({
    type: v.literal('forks_session'),
    id: v.string(),
    model: v.string(),
    effort: v.string(),
    contextWindow: AmountSchema,
  }),
  v.object({ type: v.literal('forks_request'), at: v.pipe(v.string(), v.isoTimestamp()) }),
  v.object({ type: v.picklist(['message_start', 'message_end']), message: AssistantSchema }),
  v.object({ type: v.literal('message_update'), usage: UsageSchema }),
  v.object({
    type: v.literal('tool_execution_start'),
    toolCallId: v.string(),
    toolName: v.string(),
    args: v.fallback(v.looseObject({ path: lenient(v.string()) }), {}),
  }),
  v.object({
    type: v.literal('tool_execution_end'),
    toolCallId: v.string(),
    toolName: v.string(),
    result: v.object({ content: ContentSchema }),
    isError: v.boolean(),
  }),
  v.object({
    type: v.literal('compaction_end'),
    result: lenient(v.object({ usage: lenient(UsageSchema) })),
  }),
  v.object({ type: v.literal('agent_settled'), aborted: lenient(v.boolean()) }),
]);
type Line = v.InferOutput<typeof LineSchema>;

const EDITING_TOOLS = ['edit', 'write'];
const CODE_FENCE = /^```\w*\n(.*)\n```$/s;

export function reader(call: ReadCall): LineReader {
  const turn = new Turn(call);
  return (text, source = 'output') => {
    if (source === 'stderr') return startupFailure(stripVTControlCharacters(text));
    const line = source === 'output' ? v.safeParse(LineSchema, parseJson(text)) : null;
    return line?.success ? turn.read(line.output) : [];
  };
}

/** Only with a known cause: otherwise the whole of standard error says more than this line. */
function startupFailure(text: string): AgentEvent[] {
  const ending = failureOf(text, 'agent_error');
  const isKnown = ending.reason !== 'agent_error' && !text.startsWith('Warning');
  return isKnown ? [{ type: 'fatal', ending }] : [];
}

class Turn {
  readonly #call: ReadCall;
  /** The inputs of the tool calls that are under way. */
  readonly #inputs = new Map<string, unknown>();
  #responses = 0;
  #requestedAt: string | null = null;
  #latest: Assistant | null = null;
  #contextWindow: number | null = null;
  /** By pi's prices. Null once a response had none, which pi shows as a cost of 0. */
  #costUsd: number | null = 0;
  #overruled: Ending | null = null;

  constructor(call: ReadCall) {
    this.#call = call;
  }

  read(line: Line): AgentEvent[] {
    switch (line.type) {
      case 'forks_session':
        this.#contextWindow = line.contextWindow ?? null;
        return [
          { type: 'session', id: line.id, model: line.model, facts: null },
          { type: 'effort', effort: line.effort },
        ];
      case 'forks_request':
        this.#requestedAt = line.at;
        return [{ type: 'request', at: line.at }];
      case 'message_start':
        this.#responses++;
        this.#latest = line.message;
        return this.#counted(line.message.usage);
      case 'message_update':
        return this.#counted(line.usage);
      case 'message_end':
        return this.#messageEnded(line.message);
      case 'tool_execution_start': {
        const { toolCallId, toolName: tool, args: input } = line;
        this.#inputs.set(toolCallId, input);
        const edits = EDITING_TOOLS.includes(tool) && input.path ? [input.path] : undefined;
        return [{ type: 'tool_call', tool, input, ...(edits && { edits }) }];
      }
      case 'tool_execution_end':
        return this.#toolEnded(line);
      case 'compaction_end':
        return line.result ? this.#compacted(line.result.usage) : [];
      case 'agent_settled':
        return [this.#result(line.aborted ?? false)];
    }
  }

  /** A request that was refused has no counts, and is no response. */
  #counted(usage: WireUsage): AgentEvent[] {
    const response = this.#latest && responseEvent(String(this.#responses), this.#latest, usage);
    return response && promptTokens(response.usage) > 0 ? [response] : [];
  }

  #messageEnded(message: Assistant): AgentEvent[] {
    this.#latest = message;
    const { usage, errorMessage, content } = message;
    const events = errorMessage
      ? this.#counted(usage)
      : [responseEvent(String(this.#responses), message)];
    if (events.length > 0) this.#charge(usage);
    const text = textOf(content);
    if (text) events.push({ type: 'text', text });
    if (errorMessage) events.push({ type: 'notice', text: errorMessage });
    // So that a job which has spent its budget is stopped before that request.
    if (message.stopReason === 'toolUse' && this.#requestedAt) {
      events.push({ type: 'request', at: this.#requestedAt, isForeseen: true });
    }
    return events;
  }

  #charge({ cost }: WireUsage): void {
    this.#costUsd = this.#costUsd !== null && cost?.total ? this.#costUsd + cost.total : null;
  }

  #toolEnded(line: Extract<Line, { type: 'tool_execution_end' }>): AgentEvent[] {
    const { toolCallId, toolName: tool, result, isError } = line;
    const text = textOf(result.content);
    const input = this.#inputs.get(toolCallId) ?? null;
    this.#inputs.delete(toolCallId);
    const events: AgentEvent[] = [{ type: 'tool_result', text, failed: isError }];
    if (!isError) return events;
    if (isDenial(text)) events.push({ type: 'denial', denial: { tool, input } });
    const broken = sandboxFailure(text);
    if (broken) events.push({ type: 'fatal', ending: broken });
    this.#overruled ??= broken;
    return events;
  }

  /** The summary's request has another prefix, so it says nothing about the base's cache. */
  #compacted(usage: WireUsage | undefined): AgentEvent[] {
    if (!usage || !this.#latest) return [{ type: 'compacted' }];
    this.#charge(usage);
    const summary = responseEvent(String(++this.#responses), this.#latest, usage);
    return [{ ...summary, fromSubagent: true }, { type: 'compacted' }];
  }

  #result(isAborted: boolean): ResultEvent {
    const { kind, profile } = this.#call;
    let ending = isAborted ? null : this.#ending();
    const answer = ending?.status === 'ok' ? textOf(this.#latest?.content ?? []) : null;
    const needsJson = profile.json_schema && (kind === 'fork' || kind === 'continue');
    const output =
      needsJson && answer !== null ? parseJson(answer.trim().replace(CODE_FENCE, '$1')) : null;
    if (output === undefined) {
      ending = failed('no_result', 'The answer is not the JSON that the schema asks for.');
    }
    const costUsd = this.#costUsd;
    this.#costUsd = 0;
    return {
      type: 'result',
      ending: this.#overruled ?? ending,
      answer,
      output: output ?? null,
      bill: costUsd ? { costUsd, usage: null, guesses: [] } : 'as_metered',
      sessionTotalUsd: null,
      contextWindow: this.#contextWindow,
      denials: [],
    };
  }

  #ending(): Ending | null {
    if (!this.#latest) return failed('no_result', 'pi ended without asking the model.');
    const { stopReason, errorMessage = 'The request failed.' } = this.#latest;
    if (stopReason === 'aborted') return null;
    if (stopReason === 'error') return failureOf(errorMessage, 'api_error');
    if (stopReason === 'length')
      return failed('no_result', "The answer reached the model's output limit.");
    return OK;
  }
}
