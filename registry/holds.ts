import * as v from 'valibot';
import { readRecord, TimeSchema, writeRecord } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import type { Run } from './run.ts';

const STALE_RESET_PAUSE_MS = 60_000;

const common = { since: TimeSchema, message: v.string() };
const causedByJob = { ...common, job: v.string(), driver: v.string() };

/** A reason for queued jobs not to start. */
const HoldSchema = v.variant('kind', [
  v.object({ kind: v.literal('orphaned'), ...common, jobs: v.array(v.string()) }),
  v.object({ kind: v.literal('auth'), ...causedByJob }),
  v.object({ kind: v.literal('usage_limit'), ...causedByJob, resets_at: v.nullable(TimeSchema) }),
  v.object({ kind: v.literal('cache_misses'), ...causedByJob, base: v.string() }),
]);
export type Hold = v.InferOutput<typeof HoldSchema>;

const HoldsSchema = v.object({ holds: v.array(HoldSchema) });

/** The holds in force. One for a usage limit lapses at its reset time. */
export function readHolds(run: Run, now: number = Date.now()): Hold[] {
  const holds = readRecord(run.path('holds.json'), HoldsSchema)?.holds ?? [];
  return holds.filter((hold) => (endsAt(hold) ?? Number.POSITIVE_INFINITY) > now);
}

export function writeHolds(run: LockedRun, holds: Hold[]): void {
  writeRecord(run.path('holds.json'), { holds });
}

/** Replaces an earlier hold for the same cause. */
export function addHold(run: LockedRun, hold: Hold): void {
  writeHolds(run, [...readHolds(run).filter((other) => causeOf(other) !== causeOf(hold)), hold]);
}

/** When the hold ends by itself, or null if it waits for a person. */
export function endsAt(hold: Hold): number | null {
  if (hold.kind !== 'usage_limit' || hold.resets_at === null) return null;
  const [since, reset] = [Date.parse(hold.since), Date.parse(hold.resets_at)];
  // A reset time that had passed already, as on a fast clock, would have us try without pause.
  return reset > since ? reset : since + STALE_RESET_PAUSE_MS;
}

function causeOf(hold: Hold): string {
  if (hold.kind === 'orphaned') return hold.kind;
  return `${hold.kind} ${hold.kind === 'cache_misses' ? hold.base : hold.driver}`;
}
