import type { AgentEvent, ResponseEvent, ResultEvent } from '../../drivers/core/events.ts';
import type { PriceTable } from '../../registry/prices.ts';
import { type Denial, type LimitWindow, promptTokens } from '../../registry/progress.ts';
import type { Ending } from '../../registry/result.ts';
import type { Approval } from '../../registry/running.ts';
import type { AgentFacts } from '../../registry/session.ts';
import { parseJson } from '../../system/records.ts';
import { clip, oneLine } from '../../system/text.ts';
import { CacheUse } from './cache-use.ts';
import { Meter } from './meter.ts';

const MAX_DENIALS = 50;
const MAX_DENIAL_INPUT = 300;
const MAX_APPROVALS = 20;
const MAX_HEARD = 1000;
const MAX_EDITED = 10_000;
const MAX_PATH = 4096;
const MAX_ACTIVITY = 120;
const MAX_NAME = 200;
const MAX_WARNINGS = 5;
const MAX_WARNING = 500;

/** All that we remember of an agent's stream. Its size does not depend on the stream's length. */
export class StreamState {
  readonly meter: Meter;
  readonly cache = new CacheUse();
  sessionId: string | null = null;
  model: string | null = null;
  effort: string | null = null;
  serviceTier: string | undefined;
  facts: AgentFacts | null = null;
  turns = 0;
  /** The model that took over from the one asked for, and how many responses came before it. */
  fallback: { model: string; afterTurns: number } | null = null;
  readonly warnings = new Set<string>();
  lastResponse: ResponseEvent | null = null;
  /** When the latest request that was answered went out, if the stream says. */
  lastRequestAt: string | null = null;
  /** When a request went out that has been neither answered nor refused. */
  awaitedSince: string | null = null;
  costBeforeLastRequestUsd = 0;
  grantedTtlS: number | null = null;
  /** The result of the latest turn, or null while a turn is under way. */
  result: ResultEvent | null = null;
  fatal: Ending | null = null;
  lastText: string | null = null;
  activity: string | null = null;
  compactedAfterTurns: number | null = null;
  limitWindows: LimitWindow[] = [];
  blockedUntil: string | null = null;
  /** Tool calls that wait for an answer, by request. */
  readonly approvals = new Map<string, Approval>();
  /** The files that its editing tools have written, as it named them. */
  readonly edited = new Set<string>();
  /** The latest steering messages that the agent has taken in. */
  heard: string[] = [];
  readonly #mask: (text: string) => string;
  #requestAt: string | null = null;
  #reportedDenials: Denial[] = [];
  #liveDenials: Denial[] = [];

  /** @param mask Applied to whatever is quoted from the agent. */
  constructor(prices: PriceTable, mask = (text: string) => text) {
    this.meter = new Meter(prices);
    this.#mask = mask;
  }

  /** Null until it has counts. */
  get firstResponse(): ResponseEvent | null {
    return this.cache.first;
  }

  get denials(): Denial[] {
    return [...this.#reportedDenials, ...this.#liveDenials].slice(0, MAX_DENIALS);
  }

  /** For an agent that has gone: what it still waited to be allowed never was. */
  denyUnanswered(): void {
    this.#liveDenials.push(...[...this.approvals.values()].map((call) => this.#shorten(call)));
    this.approvals.clear();
  }

  add(event: AgentEvent): void {
    switch (event.type) {
      case 'session':
        this.sessionId = clip(event.id, MAX_NAME);
        this.model = event.model ? clip(event.model, MAX_NAME) : this.model;
        this.facts = event.facts ?? this.facts;
        this.result = null;
        break;
      case 'effort':
        this.effort = clip(event.effort, MAX_NAME);
        break;
      case 'service_tier':
        this.serviceTier = event.tier && clip(event.tier, MAX_NAME);
        break;
      case 'request':
        this.awaitedSince = event.isForeseen ? null : event.at;
        this.#requestAt = event.at;
        this.costBeforeLastRequestUsd = this.meter.total().costUsd ?? 0;
        break;
      case 'response':
        this.#addResponse(event);
        break;
      case 'text':
        this.lastText = this.#mask(event.text);
        this.activity = oneLine(this.lastText, MAX_ACTIVITY);
        break;
      case 'notice':
        // This is how an agent tells that a request has failed.
        this.awaitedSince = null;
        this.activity = oneLine(this.#mask(event.text), MAX_ACTIVITY);
        break;
      case 'warning':
        if (this.warnings.size < MAX_WARNINGS)
          this.warnings.add(oneLine(this.#mask(event.text), MAX_WARNING));
        break;
      case 'fallback':
        this.fallback = {
          model: clip(event.model, MAX_NAME),
          afterTurns: this.fallback?.afterTurns ?? this.turns,
        };
        this.cache.expectNothing();
        break;
      case 'tool_call':
        for (const path of event.edits ?? []) {
          if (this.edited.size < MAX_EDITED) this.edited.add(clip(path, MAX_PATH));
        }
        this.activity = oneLine(
          this.#mask(`${event.tool}: ${describeInput(event.input)}`),
          MAX_ACTIVITY,
        );
        break;
      case 'tool_result':
        break;
      case 'denial':
        if (this.#liveDenials.length < MAX_DENIALS)
          this.#liveDenials.push(this.#shorten(event.denial));
        break;
      case 'heard':
        this.heard = [...this.heard.slice(-MAX_HEARD), clip(event.id, MAX_NAME)];
        break;
      case 'approval':
        if (this.approvals.size < MAX_APPROVALS)
          this.approvals.set(event.approval.request, event.approval);
        break;
      case 'approval_withdrawn':
        this.approvals.delete(event.request);
        break;
      case 'compacted':
        this.compactedAfterTurns ??= this.turns;
        this.cache.expectNothing();
        break;
      case 'limits':
        if (event.windows.length > 0) this.limitWindows = event.windows.slice(0, 10);
        this.blockedUntil = event.blockedUntil;
        break;
      case 'fatal':
        this.fatal ??= this.#masked(event.ending);
        break;
      case 'result':
        this.#addResult(event);
        break;
    }
  }

  #addResponse(event: ResponseEvent): void {
    const { response, isNew } = this.meter.record(event);
    if (response.fromSubagent) return;
    if (isNew) {
      this.turns++;
      this.awaitedSince = null;
      this.lastRequestAt = this.#requestAt;
    }
    this.cache.see(response, isNew);
    this.lastResponse = response;
    this.model ??= response.model && clip(response.model, MAX_NAME);
    this.serviceTier = response.serviceTier && clip(response.serviceTier, MAX_NAME);
    this.grantedTtlS = response.ttlS ?? this.grantedTtlS;
    // An agent that nobody stopped has got past its authentication trouble.
    if (this.fatal?.reason === 'auth') this.fatal = null;
  }

  #addResult(result: ResultEvent): void {
    const { ending, answer, output } = result;
    this.result = {
      ...result,
      ending: ending && this.#masked(ending),
      answer: answer && this.#mask(answer),
      output: parseJson(this.#mask(JSON.stringify(output ?? null))) ?? null,
    };
    this.cache.settle();
    this.approvals.clear();
    // Behind a gateway that counts nothing, the agent's bill is 0, and the real one is not.
    const isUncounted = this.lastResponse !== null && promptTokens(this.lastResponse.usage) === 0;
    if (result.bill)
      this.meter.settle(isUncounted && isFree(result.bill) ? 'unknown' : result.bill);
    // A result lists its turn's denials again, with their inputs.
    if (result.denials.length > 0)
      this.#liveDenials = result.denials.slice(0, MAX_DENIALS).map((call) => this.#shorten(call));
    this.#reportedDenials = this.denials;
    this.#liveDenials = [];
  }

  #masked(ending: Ending): Ending {
    return { ...ending, reason_detail: ending.reason_detail && this.#mask(ending.reason_detail) };
  }

  #shorten(denial: Denial): Denial {
    return shorten(denial, this.#mask);
  }
}

function isFree(bill: NonNullable<ResultEvent['bill']>): boolean {
  return typeof bill === 'object' && bill.costUsd === 0;
}

/** The part of a tool's input that says most: its command, path or pattern, which comes first. */
export function describeInput(input: unknown): string {
  const values: unknown[] = typeof input === 'object' && input ? Object.values(input) : [input];
  return values.find((value) => typeof value === 'string') ?? '';
}

/** Keeps the first few plain fields, clipped: the input of a denied Write is a whole file. */
function shorten({ tool, input, rule }: Denial, mask: (text: string) => string): Denial {
  const fields: [string, unknown][] =
    typeof input === 'object' && input ? Object.entries(input) : [];
  const kept = fields
    .flatMap(([key, value]) =>
      typeof value === 'string'
        ? [[clip(key, MAX_NAME), clip(mask(value), MAX_DENIAL_INPUT)] as const]
        : [],
    )
    .slice(0, 4);
  return {
    tool: clip(tool, MAX_NAME),
    input: kept.length > 0 ? Object.fromEntries(kept) : null,
    rule: rule && clip(rule, MAX_DENIAL_INPUT),
  };
}
