import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { readRecord, TimeSchema, writeRecord } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import type { Run } from './run.ts';

const STALE_RESET_PAUSE_MS = 60_000;

const common = { since: TimeSchema, message: v.string() };
const causedByJob = { ...common, job: v.string(), driver: v.string() };
const fault = {
  ...causedByJob,
  /** When `resume` lifted it. */
  released_at: v.optional(TimeSchema),
  /** Once it has ended: the job that went first, to see whether the fault has gone. */
  first_job: v.optional(v.string()),
};
const resetting = { ...fault, resets_at: v.nullable(TimeSchema) };
const backingOff = {
  ...fault,
  /** The first of the failures in a row. `since` is the latest. */
  first_at: TimeSchema,
  /** Null once it has lasted so long that it needs a person. */
  retry_at: v.nullable(TimeSchema),
};

/** A reason for queued jobs not to start. */
const HoldSchema = v.variant('kind', [
  v.object({ kind: v.literal('orphaned'), ...common, jobs: v.array(v.string()) }),
  v.object({ kind: v.literal('cache_misses'), ...causedByJob, base: v.string() }),
  v.object({ kind: v.literal('auth'), ...fault }),
  v.object({ kind: v.literal('credit'), ...fault }),
  v.object({ kind: v.literal('usage_limit'), ...resetting }),
  v.object({ kind: v.literal('usage_window'), ...resetting, billing_path: v.string() }),
  v.object({ kind: v.literal('overload'), ...backingOff }),
  v.object({ kind: v.literal('missing_program'), ...backingOff, base: v.string() }),
]);
export type Hold = v.InferOutput<typeof HoldSchema>;

/** A hold for trouble that every job would meet. It stays on file until a job has got past it. */
export type FaultHold = Exclude<Hold, { kind: 'orphaned' | 'cache_misses' }>;

const HoldsSchema = v.object({ holds: v.array(HoldSchema) });

export function isFault(hold: Hold): hold is FaultHold {
  return hold.kind !== 'orphaned' && hold.kind !== 'cache_misses';
}

/** The holds in force. */
export function readHolds(run: Run, now: number = Date.now()): Hold[] {
  return readAllHolds(run).filter((hold) => isInForce(hold, now));
}

/** With those that have ended, and whose fault no job has got past yet. */
export function readAllHolds(run: Run): Hold[] {
  const path = run.path('holds.json');
  // Most runs have none, and an exception is slow.
  return (existsSync(path) && readRecord(path, HoldsSchema)?.holds) || [];
}

export function writeHolds(run: LockedRun, holds: Hold[]): void {
  writeRecord(run.path('holds.json'), { holds });
}

/** Replaces an earlier hold for the same cause. */
export function addHold(run: LockedRun, hold: Hold): void {
  writeHolds(run, [...readAllHolds(run).filter((other) => !isSameCause(other, hold)), hold]);
}

export function removeHolds(run: LockedRun, isChosen: (hold: Hold) => boolean): void {
  const holds = readAllHolds(run);
  const remaining = holds.filter((hold) => !isChosen(hold));
  if (remaining.length < holds.length) writeHolds(run, remaining);
}

export function isInForce(hold: Hold, now: number): boolean {
  if (isFault(hold) && hold.released_at) return false;
  return (endsAt(hold) ?? Number.POSITIVE_INFINITY) > now;
}

/** When the hold ends by itself, or null if it waits for a person. */
export function endsAt(hold: Hold): number | null {
  if ('retry_at' in hold) return hold.retry_at === null ? null : Date.parse(hold.retry_at);
  if (!('resets_at' in hold) || hold.resets_at === null) return null;
  const [since, reset] = [Date.parse(hold.since), Date.parse(hold.resets_at)];
  // A reset time that had passed already, as on a fast clock, would have us try without pause.
  return reset > since ? reset : since + STALE_RESET_PAUSE_MS;
}

export function isSameCause(a: Hold, b: Hold): boolean {
  return a.kind === b.kind && subjectOf(a) === subjectOf(b);
}

function subjectOf(hold: Hold): string | null {
  if (hold.kind === 'orphaned') return null;
  return 'base' in hold ? hold.base : hold.driver;
}
