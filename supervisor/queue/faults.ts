// The one rule for a fault that all jobs share: it holds the queue. A fault that may pass is tried
// again after a back-off, and any other waits for a person. When a hold ends, one job goes first.

import {
  addHold,
  type FaultHold,
  type Hold,
  isFault,
  isInForce,
  isSameCause,
  readAllHolds,
  removeHolds,
  writeHolds,
} from '../../registry/holds.ts';
import type { LockedRun } from '../../registry/lock.ts';
import type { Result } from '../../registry/result.ts';
import { isRemote, type Spec } from '../../registry/spec.ts';
import { forgetWindows } from '../../registry/usage-windows.ts';
import { isoTime } from '../../system/records.ts';
import { concerns } from './held.ts';

const FIRST_BACK_OFF_MS = 5000;
const LONGEST_BACK_OFF_MS = 5 * 60_000;
const NEEDS_PERSON_AFTER_MS = 10 * 60_000;
/** A job that starts later than this after a back-off meets a new fault, and not the old one. */
const SAME_FAULT_MS = 60_000;

type PassingHold = Extract<Hold, { retry_at: unknown }>;

/** Holds the queue for the fault that a job met, or ends the holds that it has disproved. */
export function updateHolds(run: LockedRun, spec: Spec, result: Result): void {
  const startedAt = result.started_at ?? result.ended_at;
  const hold = holdFor(spec, result);
  if (hold) {
    holdQueue(run, hold, startedAt);
  } else if (result.status === 'ok') {
    removeHolds(run, (earlier) => earlier.since <= startedAt && isDisprovedBy(earlier, spec));
  } else if (result.turns) {
    noteResponse(run, spec.job);
  }
}

/** For a job that is still queued, so that it does not fail for what is known beforehand. */
export function holdForMissingProgram(run: LockedRun, spec: Spec, program: string): void {
  const now = isoTime();
  const cause = causeOf(spec, now, `${program} is not an executable file.`);
  holdQueue(run, { kind: 'missing_program', ...cause, ...firstBackOff(now), base: spec.base }, now);
}

/** Notes a job that starts as the first after a hold. The others wait for its first response. */
export function noteStart(run: LockedRun, spec: Spec): void {
  const holds = readAllHolds(run);
  const ended = endedFaults(holds, Date.now()).filter((hold) => concerns(hold, spec));
  for (const hold of ended) hold.first_job = spec.job;
  if (ended.length > 0) writeHolds(run, holds);
}

/** The model has answered this job. If it went first after a hold, the others may follow. */
export function noteResponse(run: LockedRun, job: string): void {
  removeHolds(run, (hold) => isFault(hold) && hold.first_job === job);
}

/** Ends every hold, as `resume` does. */
export function releaseHolds(run: LockedRun, holds: Hold[]): void {
  const faults = holds.filter(isFault);
  writeHolds(
    run,
    faults.map((hold) => ({ ...hold, released_at: isoTime() })),
  );
  // The last reading would hold the queue again before any job had taken a new one.
  forgetWindows(run);
}

export function endedFaults(holds: Hold[], now: number): FaultHold[] {
  return holds.filter(isFault).filter((hold) => !isInForce(hold, now));
}

/**
 * The hold that follows an earlier one for the same fault. Each back-off is as long as the fault
 * has lasted, so they double, and jobs that fail together count once.
 * @param startedAt When the job started that has now failed.
 */
export function prolonged(earlier: PassingHold, hold: PassingHold, startedAt: string): PassingHold {
  const isLongAfter =
    earlier.retry_at !== null &&
    Date.parse(startedAt) > Date.parse(earlier.retry_at) + SAME_FAULT_MS;
  if (earlier.released_at || isLongAfter) return hold;

  const now = Date.parse(hold.since);
  const lastedMs = now - Date.parse(earlier.first_at);
  const backOffMs = Math.min(Math.max(lastedMs, FIRST_BACK_OFF_MS), LONGEST_BACK_OFF_MS);
  const leftMs = NEEDS_PERSON_AFTER_MS - lastedMs;
  const retryAt = leftMs > 0 ? isoTime(now + Math.min(backOffMs, leftMs)) : null;
  return { ...hold, first_at: earlier.first_at, retry_at: retryAt };
}

function holdQueue(run: LockedRun, hold: FaultHold, startedAt: string): void {
  const earlier = readAllHolds(run).find((other) => isSameCause(other, hold));
  const isRepeated = earlier && 'retry_at' in earlier && 'retry_at' in hold;
  addHold(run, isRepeated ? prolonged(earlier, hold, startedAt) : hold);
}

function holdFor(spec: Spec, result: Result): FaultHold | null {
  const { shared_fault: fault, reason, ended_at: at } = result;
  const cause = causeOf(spec, at, result.reason_detail ?? '');
  if (fault === 'credit') return { kind: fault, ...cause };
  if (fault === 'overload') return { kind: fault, ...cause, ...firstBackOff(at) };
  // One worker's missing program says nothing about the others.
  if (fault === 'missing_program' && !isRemote(spec))
    return { kind: fault, ...cause, ...firstBackOff(at), base: spec.base };
  if (reason === 'auth') return { kind: reason, ...cause };
  if (reason === 'usage_limit')
    return { kind: reason, ...cause, resets_at: result.limit_resets_at };
  return null;
}

function causeOf({ job, driver }: Spec, since: string, message: string) {
  return { since, job, driver, message };
}

function firstBackOff(at: string) {
  return { first_at: at, retry_at: isoTime(Date.parse(at) + FIRST_BACK_OFF_MS) };
}

/** Whether a job that started after the hold, and succeeded, shows that the cause has gone. */
function isDisprovedBy(hold: Hold, spec: Spec): boolean {
  if (hold.kind === 'cache_misses') return spec.kind === 'train' && hold.base === spec.base;
  return isFault(hold) && concerns(hold, spec);
}
