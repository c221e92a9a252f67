// Ending a job by its step records alone, for when its other records cannot be read or written.

import { findUnfinished } from '../../registry/markers.ts';
import { NOBODY } from '../../registry/owners.ts';
import { UNKNOWN_PROGRESS } from '../../registry/progress.ts';
import type { Ending } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { StepName } from '../../registry/running.ts';
import { attachStep, readHeartbeat, STEP_NAMES, writeHeartbeat } from '../../registry/running.ts';
import { readSpec } from '../../registry/spec.ts';
import { statIfPresent } from '../../system/files.ts';
import { compareScope, platform } from '../../system/processes/current.ts';
import type { ProcessInfo } from '../../system/processes/platform.ts';
import { type SweepTarget, sweep } from '../../system/processes/sweep.ts';
import type { Step } from '../../system/programs/step.ts';
import { unlessDamaged } from '../../system/records.ts';
import { sparedBy } from './job.ts';

export function stepsOf(run: Run, job: string): { name: StepName; step: Step }[] {
  return STEP_NAMES.filter((name) => name !== 'on_done').flatMap((name) => {
    const step = unlessDamaged(() => attachStep(run, job, name));
    return step ? [{ name, step }] : [];
  });
}

/**
 * Whether the job may be running in another pid namespace, as seen from a sandbox or from outside a
 * container. We can neither watch it nor call it lost, until it has been silent for a whole stall.
 */
export function isOutOfSight(run: Run, job: string): boolean {
  return stepsOf(run, job).some(({ name, step }) => {
    // These two run in the supervisor, and leave no exit code.
    if (name === 'checkout' || name === 'save') return false;
    if (compareScope(step.record.scope) !== 'other_namespace' || step.exitCode() !== null)
      return false;
    const stallS = unlessDamaged(() => readSpec(run, job))?.settings.stall_after_s ?? 0;
    return Date.now() - (statIfPresent(step.path('out'))?.mtimeMs ?? 0) < stallS * 1000;
  });
}

/** The processes that ending this job would take. */
export async function processesOf(
  run: Run,
  job: string,
  table: ProcessInfo[],
): Promise<ProcessInfo[]> {
  const found = await Promise.all(sweepTargets(run, job).map(({ family }) => family.doomed(table)));
  return found.flat();
}

export async function sweepJob(run: Run, job: string): Promise<ProcessInfo[]> {
  const survivors = await Promise.all(
    sweepTargets(run, job).map((target) => sweep(platform, target)),
  );
  return survivors.flat();
}

export async function endUnreadable(run: Run, job: string, ending: Ending): Promise<void> {
  const survivors = (await sweepJob(run, job)).map(({ pid, name }) => ({ pid, name }));
  const hasStarted = findUnfinished(run, job)?.stage === 'running';
  const progress = hasStarted ? (readHeartbeat(run, job)?.progress ?? UNKNOWN_PROGRESS) : {};
  // Every command loads this file, and few have a job to book.
  const { finishJob, unstartedOutcome } = await import('../queue/finish.ts');
  await finishJob(run, job, { ...unstartedOutcome(ending), ...progress, survivors }, NOBODY);
}

function sweepTargets(run: Run, job: string): SweepTarget[] {
  const spec = unlessDamaged(() => readSpec(run, job));
  const spared = spec ? sparedBy(spec) : undefined;
  const heartbeat = readHeartbeat(run, job);
  return stepsOf(run, job).flatMap(({ name, step }) => {
    const family = step.family(spared, heartbeat?.step === name ? heartbeat.processes : []);
    if (!family) return [];
    const checkpoint = () => {
      if (heartbeat?.step === name)
        writeHeartbeat(run, job, { ...heartbeat, processes: family.known });
    };
    return { family, checkpoint };
  });
}
