import type { Base } from '../../registry/bases.ts';
import type { FaultHold, Hold } from '../../registry/holds.ts';
import type { PriceTable } from '../../registry/prices.ts';
import { type Ending, failed, killed } from '../../registry/result.ts';
import type { Billing } from '../../registry/session.ts';
import { isBackingOff, isRemote, isRetry, isUpkeep, type UpkeepKind } from '../../registry/spec.ts';
import { type Gate, gateOf } from '../bases/gate.ts';
import { baseToRead, withoutProbe } from '../bases/layers.ts';
import { isKeptWarm, isWorthKeepingWarm } from '../bases/upkeep.ts';
import { warmthOf } from '../bases/warmth.ts';
import type { Entry } from './entries.ts';
import { concerns, holdFinder, startsFromHead, stopsUpkeep } from './held.ts';

export interface QueueState {
  now: number;
  /** Queued jobs in their order, and running ones. */
  entries: Entry[];
  bases: Base[];
  holds: Hold[];
  /** Holds that have ended. Under each, one job starts, and the others wait for its response. */
  endedHolds: FaultHold[];
  prices: PriceTable;
  freeSlots: number;
  /** Remote jobs do their work elsewhere, so they have a cap of their own. */
  freeRemoteSlots: number;
  /** Whether the latest job of a name, which has finished, is `ok`. */
  hasSucceeded(name: string): boolean;
}

/** Each action has an owner, the one supervisor that carries it out. */
export type Action =
  | { type: 'start'; owner: string; entry: Entry; isProbe: boolean }
  | { type: 'end'; owner: string; entry: Entry; ending: Ending }
  | { type: 'upkeep'; owner: string; base: Base; kind: UpkeepKind; billing: Billing };

/**
 * Decides what happens next in a run's queue. Every supervisor computes the same plan and does its
 * own part, so they share the cap and keep first in, first out without talking to each other.
 */
export function planQueue(state: QueueState): Action[] {
  const holdOn = holdFinder(state.holds);
  const candidates = state.entries.filter(
    (entry) => entry.stage === 'queued' && entry.isOwned && !holdOn(entry.spec),
  );
  const bases = new Map(state.bases.map((base) => [base.name, base]));
  const laneOf = ({ spec }: Entry) => baseToRead(spec, (name) => bases.get(name));
  const readers = new Map(state.bases.map(({ name }): [string, Entry[]] => [name, []]));
  for (const entry of candidates) readers.get(laneOf(entry))?.push(entry);
  const lanes = new Map(
    state.bases.map((base) => [base.name, new Lane(base, readers.get(base.name) ?? [], state)]),
  );

  const unfinished = new Set(state.entries.map(({ spec }) => spec.name));
  const actions: Action[] = [];
  const free = { here: state.freeSlots, remote: state.freeRemoteSlots };
  const running = state.entries.filter(({ stage }) => stage === 'running');
  const beingTried = state.endedHolds.filter((hold) =>
    running.some(({ job }) => job === hold.first_job),
  );
  for (const entry of candidates) {
    const mayMeet = (hold: FaultHold) => concerns(hold, entry.spec);
    if (beingTried.some(mayMeet)) continue;
    if (entry.spec.after.some((name) => unfinished.has(name))) continue;
    const place = isRemote(entry.spec) ? 'remote' : 'here';
    const action = lanes.get(laneOf(entry))?.next(entry, free[place] > 0);
    if (action) actions.push(action);
    if (action?.type !== 'start') continue;
    if (!isUpkeep(entry.spec.kind)) free[place]--;
    beingTried.push(...state.endedHolds.filter(mayMeet));
  }
  return [...actions, ...[...lanes.values()].flatMap((lane) => lane.ping() ?? [])];
}

/** A probe that is back in the queue will give no verdict, least of all while it waits for one. */
function withoutIdleProbe(base: Base, entries: Entry[]): Base {
  const { probe } = base.warmth;
  if (!probe) return base;
  const isRunning = entries.some(({ job, stage }) => job === probe.job && stage === 'running');
  return isRunning ? base : withoutProbe(base, probe.job);
}

/** The jobs of one base. */
class Lane {
  readonly #base: Base;
  readonly #state: QueueState;
  readonly #waiting: Entry[];
  readonly #isTraining: boolean;
  readonly #upkeep: Entry | undefined;
  #gate: Gate | undefined;
  #hasSentRequest = false;

  /** @param readers The queued jobs that start from this base, and that no hold stops. */
  constructor(base: Base, readers: Entry[], state: QueueState) {
    this.#base = withoutIdleProbe(base, state.entries);
    this.#state = state;
    const unfinished = state.entries.filter(({ spec }) => spec.base === base.name);
    this.#waiting = readers.filter(({ spec }) => startsFromHead(spec) && !isUpkeep(spec.kind));
    this.#isTraining = unfinished.some(({ spec }) => spec.kind === 'train');
    this.#upkeep = unfinished.find(
      (entry) => isUpkeep(entry.spec.kind) && (entry.isOwned || entry.stage === 'running'),
    );
  }

  /** What to do with one queued job, or null to pass it over. */
  next(entry: Entry, hasSlot: boolean): Action | null {
    const { spec, owner } = entry;
    const start = { type: 'start', owner, entry, isProbe: false } as const;
    const ending = this.#reasonToEnd(entry);
    if (ending) return { type: 'end', owner, entry, ending };
    if (isUpkeep(spec.kind)) return start;
    if (!hasSlot || isBackingOff(spec, this.#state.now)) return null;
    const failedParent = spec.parents.find((name) => !this.#state.hasSucceeded(name));
    if (failedParent) {
      const detail = `It comes after ${failedParent}, which did not end ok.`;
      return { type: 'end', owner, entry, ending: failed('dependency_failed', detail) };
    }
    if (spec.kind === 'train' && !startsFromHead(spec)) return this.#upkeep ? null : start;
    if (!startsFromHead(spec)) return start;
    if (this.#isTraining) return null;

    const gate = this.#passGate();
    if (gate === 'wait') return null;
    if (gate !== 'revive') return { ...start, isProbe: gate === 'probe' };
    return { type: 'upkeep', owner, base: this.#base, kind: 'revive', billing: spec.billing };
  }

  /** A ping, if the base is about to go cold while somebody still wants it. */
  ping(): Action | null {
    const base = this.#base;
    const { now, prices, holds } = this.#state;
    const isBusy = this.#isTraining || this.#upkeep || this.#hasSentRequest;
    if (isBusy || warmthOf(base, now) !== 'expiring') return null;
    if (!isWorthKeepingWarm(base, prices, now)) return null;

    const [first] = this.#waiting;
    const owner = first?.owner ?? (isKeptWarm(base, now) ? base.keep_warm?.owner : undefined);
    const billing = first?.spec.billing ?? base.billing;
    if (owner === undefined || holds.some((hold) => stopsUpkeep(hold, base, billing))) return null;
    return { type: 'upkeep', owner, base, kind: 'ping', billing };
  }

  #reasonToEnd({ spec }: Entry): Ending | null {
    const { name, expired, head } = this.#base;
    if (expired && (startsFromHead(spec) || isRetry(spec))) {
      return killed('expired', `The base ${name} has been expired.`);
    }
    if (startsFromHead(spec) && !head && !this.#isTraining) {
      return failed('dependency_failed', `The training of ${name} did not succeed.`);
    }
    return null;
  }

  /** Only an open gate lets a second fork through. */
  #passGate(): Gate {
    const waiting = () => this.#waiting.map(({ spec }) => spec);
    this.#gate ??= gateOf(this.#base, waiting(), this.#upkeep?.spec ?? null, this.#state.now);
    const gate = this.#gate;
    if (gate !== 'wait') this.#hasSentRequest = true;
    if (gate !== 'open') this.#gate = 'wait';
    return gate;
  }
}
