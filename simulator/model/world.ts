import { EventEmitter, once } from 'node:events';
import { embeddedReply, type Reply, type Script, type Turn } from './script.ts';

/** One request, and what the provider would have charged for it. */
export interface Charge {
  model: string;
  prompt: string;
  step: number;
  toolResults: string[];
  status: number;
  inputTokens: number;
  readTokens: number;
  writtenTokens: number;
  outputTokens: number;
  costUsd: number;
}

/** The state that every simulated API shares: the clock, the script, the gates and the bill. */
export class World {
  readonly charges: Charge[] = [];
  script: Script = () => undefined;
  /** Entries by key, with the time at which each expires. */
  readonly cache = new Map<string, { expiresAt: number; ttlMs: number }>();
  /** When false nothing is cached, as with a provider or proxy that has no prompt cache. */
  caching = true;
  /** Older Bedrock models refuse a request's top-level `cache_control`, and a proxy may drop it. */
  topLevelBreakpoint: 'honoured' | 'refused' | 'ignored' = 'honoured';
  /** The time before a response begins. Requests within it cannot read what the first one writes. */
  latencyMs = 0;
  #clockOffsetMs = 0;
  readonly #openGates = new Set<string>();
  readonly #gateEvents = new EventEmitter().setMaxListeners(0);

  now(): number {
    return Date.now() + this.#clockOffsetMs;
  }

  advanceClock(seconds: number): void {
    this.#clockOffsetMs += seconds * 1000;
  }

  evictCache(): void {
    this.cache.clear();
  }

  billedUsd(): number {
    return this.charges.reduce((sum, charge) => sum + charge.costUsd, 0);
  }

  replyTo(turn: Turn): Reply {
    return this.script(turn) ?? embeddedReply(turn);
  }

  openGate(gate: string): void {
    this.#openGates.add(gate);
    this.#gateEvents.emit(`open:${gate}`);
  }

  async passGate(gate: string | undefined): Promise<void> {
    if (gate !== undefined && !this.#openGates.has(gate)) {
      await once(this.#gateEvents, `open:${gate}`);
    }
  }
}
