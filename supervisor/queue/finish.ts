import { updateBase } from '../../registry/bases.ts';
import { appendToLedger, isBooked } from '../../registry/ledger.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { withLock } from '../../registry/lock.ts';
import {
  findUnfinished,
  type Marker,
  moveMarker,
  noteFailure,
  removeMarker,
  settleFailure,
  unsettledFailures,
} from '../../registry/markers.ts';
import { nameOf } from '../../registry/names.ts';
import { NOBODY } from '../../registry/owners.ts';
import { NO_PROGRESS } from '../../registry/progress.ts';
import {
  createResult,
  EMPTY_REPORT,
  type Ending,
  NO_FINDINGS,
  type Result,
  readResult,
} from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { findSign } from '../../registry/signs.ts';
import { isUpkeep, needsReview, readSpec, type Spec } from '../../registry/spec.ts';
import { noteWindows } from '../../registry/usage-windows.ts';
import { ForksError } from '../../system/errors.ts';
import { isoTime, unlessDamaged } from '../../system/records.ts';
import { withoutProbe } from '../bases/layers.ts';
import { baseAfter, recordFirstRequest } from '../bases/observe.ts';
import { enqueue } from '../plan/submit.ts';
import { successorOf } from '../plan/successors.ts';
import { queueCallback } from './callbacks.ts';
import { updateHolds } from './faults.ts';
import { isLayerTraining } from './held.ts';

export type Outcome = Omit<Result, 'job' | 'name' | 'kind' | 'base' | 'ended_at'>;

export function unstartedOutcome(ending: Ending): Outcome {
  return { ...ending, started_at: null, ...NO_PROGRESS, ...EMPTY_REPORT, findings: NO_FINDINGS };
}

/** @param newOwner The owner of whatever job follows from this one. */
export async function finishJob(
  run: Run,
  job: string,
  outcome: Outcome,
  newOwner: string,
): Promise<void> {
  await withLock(run, (locked) => {
    const marker = findUnfinished(locked, job);
    if (marker) commit(locked, marker, outcome, newOwner);
  });
}

/** Its `on_done` stays with its supervisor, which has its variables, unless that may be leaving. */
export function endUnstarted(run: LockedRun, marker: Marker, ending: Ending): void {
  const newOwner = findSign(run, marker.owner)?.isOpen ? marker.owner : NOBODY;
  commit(run, marker, unstartedOutcome(ending), newOwner);
}

/**
 * Creates the result, unless there is one, and books it.
 *
 * The marker moves last. After a crash anywhere in here the job is still unfinished, so this runs
 * again, and every part of it can be repeated.
 */
function commit(run: LockedRun, marker: Marker, outcome: Outcome, newOwner: string): void {
  const { job } = marker;
  const spec = unlessDamaged(() => readSpec(run, job));
  const identity = { job, name: nameOf(job), kind: spec?.kind ?? null, base: spec?.base ?? null };
  const proposed = {
    ...identity,
    ...outcome,
    ...reviewedWork(run, spec, outcome),
    ended_at: isoTime(),
  };

  const isFirst = createResult(run, proposed);
  const result = isFirst ? proposed : (unlessDamaged(() => readResult(run, job)) ?? proposed);
  if (isFirst || !isBooked(run, job)) appendToLedger(run, result);

  // The tasks of a layer that failed get its files with their briefs, so nobody needs to act.
  if (!spec || !isLayerTraining(spec)) trackFailure(run, result);
  if (spec) {
    noteWindows(run, spec, result.findings.limit_windows);
    despiteBadRecords(() => updateItsBase(run, spec, result, newOwner));
    despiteBadRecords(() => updateHolds(run, spec, result));
    despiteBadRecords(() => {
      const next = successorOf(run, spec, result);
      if (next) enqueue(run, [next], () => newOwner);
    });
  }
  // Its review reports the work, together with the verdict.
  const isUpForReview = result.status === 'ok' && spec !== null && needsReview(spec);
  if (spec?.settings.on_done !== undefined && !isUpForReview) queueCallback(run, marker, newOwner);
  if (isUpForReview || (result.status === 'ok' && isUpkeep(result.kind))) removeMarker(run, marker);
  else moveMarker(run, marker, { stage: 'undelivered', owner: NOBODY });
}

/** However a review ends, its result is now the fork's, and so it says what the fork has done. */
function reviewedWork(run: Run, spec: Spec | null, own: Outcome): Partial<Outcome> {
  const cause = spec?.cause;
  const reviewed = cause?.type === 'review' && unlessDamaged(() => readResult(run, cause.of));
  if (!reviewed) return {};
  const { answer, output, note, files_changed, check } = reviewed;
  const warnings = [...new Set([...reviewed.warnings, ...own.warnings])];
  return { answer, output, note, files_changed, check, warnings };
}

/** Work mends any earlier failure under its name. Upkeep mends only upkeep. */
function trackFailure(run: LockedRun, { job, name, kind, status }: Result): void {
  if (status !== 'ok') {
    noteFailure(run, job);
    return;
  }
  for (const failure of unsettledFailures(run).filter((other) => nameOf(other) === name)) {
    const wasUpkeep = isUpkeep(unlessDamaged(() => readSpec(run, failure))?.kind ?? null);
    if (wasUpkeep || !isUpkeep(kind)) settleFailure(run, failure);
  }
}

function updateItsBase(run: LockedRun, spec: Spec, result: Result, newOwner: string): void {
  const lineage = readStart(run, spec.job)?.lineage ?? null;
  const { first_request_at: at, facts } = result.findings;
  if (lineage && at)
    recordFirstRequest(run, spec, lineage, { verdict: result.cache.verdict, at, facts });
  updateBase(run, spec.base, (base) => baseAfter(base, spec, lineage, result));
  if (spec.reads_base) updateBase(run, spec.reads_base, (base) => withoutProbe(base, spec.job));

  const minutes = spec.training?.keep_warm_minutes;
  if (minutes && result.status === 'ok') {
    const until = isoTime(Date.parse(result.ended_at) + minutes * 60_000);
    updateBase(run, spec.base, (base) => ({ ...base, keep_warm: { until, owner: newOwner } }));
  }
}

/** A damaged base or template shows in `attention`, and must not keep this result from its owner. */
function despiteBadRecords(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof ForksError)) throw error;
  }
}
