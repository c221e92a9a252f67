import { stripVTControlCharacters } from 'node:util';
import { type Ending, failed, OK } from '../../registry/result.ts';
import { parseJson } from '../../system/records.ts';
import type { Driver, EventSource, LineReader } from '../core/driver.ts';
import type { AgentEvent, ResultEvent } from '../core/events.ts';
import { failureOf, sandboxFailure } from './failures.ts';
import { itemCompleted, itemStarted } from './items.ts';
import { responseEvent } from './response.ts';
import { RolloutReader } from './rollout-reader.ts';
import { type OutputLine, parseOutputLine, parseRolloutLine } from './schemas.ts';
import { parseTrace } from './trace.ts';

type ReadCall = Parameters<Driver['reader']>[0];

const UNMETERED =
  'Codex finished, but left no record of its tokens that forks can read, so the cost is unknown. ' +
  'This version of Codex may not be supported.';

const TIER_OMITTED = /service tier .* will be omitted from requests/;

export function reader(call: ReadCall): LineReader {
  const turn = new Turn(call);
  return (text, source = 'output') => turn.read(text, source);
}

/** Joins the three accounts of a call. Their files are not written in step with one another. */
class Turn {
  readonly #call: ReadCall;
  #rollout: RolloutReader | null = null;
  #tracedResponses = 0;
  #answer: string | null = null;
  /** How Codex says that the turn ended. */
  #reported: Ending | null = null;
  /** A failure that stands whatever Codex says. */
  #overruled: Ending | null = null;

  constructor(call: ReadCall) {
    this.#call = call;
  }

  read(text: string, source: EventSource): AgentEvent[] {
    const events = this.#eventsOf(text, source);
    // The last tokens may be read after the turn's end, so the result is given anew with them.
    return this.#reported ? [...events, ...this.#conclusion(this.#reported)] : events;
  }

  #eventsOf(text: string, source: EventSource): AgentEvent[] {
    // With FORCE_COLOR set, Codex colours its standard error even in a file.
    if (source === 'stderr') return this.#stderr(stripVTControlCharacters(text));
    if (source === 'transcript') {
      const line = parseRolloutLine(text);
      return line && this.#rollout ? this.#rollout.read(line) : [];
    }
    const line = parseOutputLine(text);
    return line ? this.#output(line) : [];
  }

  #output(line: OutputLine): AgentEvent[] {
    switch (line.type) {
      case 'thread.started':
        return this.#threadStarted(line.thread_id);
      case 'item.started':
        return itemStarted(line.item);
      case 'item.completed': {
        const { type, text, message = '', status, aggregated_output: output = '' } = line.item;
        if (type === 'agent_message') this.#answer = text ?? null;
        if (this.#rollout && TIER_OMITTED.test(message)) this.#rollout.omitsServiceTier = true;
        const broken = status === 'failed' ? sandboxFailure(output) : null;
        return [...itemCompleted(line.item), ...(broken ? [this.#overrule(broken)] : [])];
      }
      case 'error':
        return errorEvents(line.message);
      case 'turn.completed':
        this.#reported = OK;
        return [];
      case 'turn.failed':
        this.#reported = failureOf(line.error?.message ?? 'The turn failed.', 'api_error');
        return [];
    }
  }

  /** Asked to resume a session that it does not know, Codex can start a fresh one and exit 0. */
  #threadStarted(id: string): AgentEvent[] {
    this.#rollout = new RolloutReader(id);
    const session: AgentEvent = { type: 'session', id, model: null, facts: null };
    const wanted = this.#call.resumes?.id ?? id;
    if (id === wanted) return [session];
    const detail = `Codex did not find the session ${wanted}, and began another.`;
    return [session, this.#overrule(failed('session_missing', detail))];
  }

  #stderr(text: string): AgentEvent[] {
    if (text.startsWith('Error: ')) {
      // Only with a known cause: otherwise the whole of standard error says more than this line.
      const ending = failureOf(text, 'agent_error');
      return ending.reason === 'agent_error' ? [] : [{ type: 'fatal', ending }];
    }
    const trace = parseTrace(text);
    if (!trace) return [];
    if (this.#call.kind === 'ping') {
      const { model = null, usage, serviceTier } = trace;
      return [responseEvent(++this.#tracedResponses, model, usage, serviceTier)];
    }
    const effort = this.#rollout?.effort ?? trace.effort;
    return effort === undefined ? [] : [{ type: 'effort', effort }];
  }

  #overrule(ending: Ending): AgentEvent {
    this.#overruled ??= ending;
    return { type: 'fatal', ending };
  }

  #conclusion(reported: Ending): AgentEvent[] {
    const windows = this.#rollout?.windows ?? [];
    const resets = windows.flatMap(({ utilization, resets_at }) =>
      resets_at && (utilization ?? 0) >= 1 ? [resets_at] : [],
    );
    const blockedUntil = reported.reason === 'usage_limit' ? (resets.sort().at(-1) ?? null) : null;
    return [{ type: 'limits', windows, blockedUntil }, this.#result(reported)];
  }

  /** The usage on `turn.completed` includes the base's and earlier calls', so it is never used. */
  #result(reported: Ending): ResultEvent {
    const { kind, profile } = this.#call;
    const isOk = reported.status === 'ok';
    const isUnmetered = isOk && this.#tracedResponses + (this.#rollout?.responses ?? 0) === 0;
    const output = isOk && profile.json_schema ? parseJson(this.#answer ?? '') : null;
    const isWork = kind === 'fork' || kind === 'continue';

    let ending = reported;
    if (isWork && output === undefined) {
      ending = failed('no_result', 'The answer is not the JSON that the schema asks for.');
    }
    if (isUnmetered) ending = failed('agent_error', UNMETERED);
    return {
      type: 'result',
      ending: this.#overruled ?? ending,
      answer: isOk ? this.#answer : null,
      output: output ?? null,
      bill: isUnmetered ? 'unknown' : 'as_metered',
      sessionTotalUsd: null,
      contextWindow: this.#rollout?.contextWindow ?? null,
      denials: [],
    };
  }
}

/** Most errors are retried and pass. A 401 is reported only once a login could not be refreshed. */
function errorEvents(message: string): AgentEvent[] {
  const ending = failureOf(
    message.replace(/^Reconnecting\S* \d+\/\d+ \((.*)\)$/s, '$1'),
    'api_error',
  );
  const notice: AgentEvent = { type: 'notice', text: message };
  return ending.reason === 'auth' ? [notice, { type: 'fatal', ending }] : [notice];
}
