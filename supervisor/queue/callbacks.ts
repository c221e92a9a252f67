// `--on-done`: the user's command gets each finished job at least once.

import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { isSandboxed } from '../../drivers/catalog.ts';
import { scrub } from '../../drivers/environment.ts';
import { finishedRecord } from '../../registry/job-record.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { withLock } from '../../registry/lock.ts';
import { createMarker, listMarkers, type Marker, removeMarker } from '../../registry/markers.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { attachStep } from '../../registry/running.ts';
import { readSpec } from '../../registry/spec.ts';
import { messageOf } from '../../system/errors.ts';
import { platform } from '../../system/processes/current.ts';
import { describeExit } from '../../system/programs/exit.ts';
import { Step } from '../../system/programs/step.ts';
import { watchProgram } from '../../system/programs/watch.ts';
import { readDisposable, writeRecord } from '../../system/records.ts';
import { maskFile } from '../../system/secrets.ts';

const TIMEOUT_S = 300;
const POLL_MS = 1000;
/** With back-off doubling from a second, that is some nine minutes. Then it waits for `resume`. */
const MAX_FAILURES = 10;

const StateSchema = v.object({ failures: v.number(), error: v.string() });
type State = v.InferOutput<typeof StateSchema>;

export function callbackState(run: Run, job: string): State {
  return readDisposable(statePath(run, job), StateSchema) ?? { failures: 0, error: '' };
}

export function queueCallback(run: LockedRun, marker: Marker, owner: string): void {
  if (!findCallback(run, marker.job)) createMarker(run, { ...marker, stage: 'notifying', owner });
}

/** The callbacks that need a supervisor. */
export function dueCallbacks(run: Run): Marker[] {
  return listMarkers(run, 'notifying').filter(
    ({ job }) => callbackState(run, job).failures < MAX_FAILURES,
  );
}

/** Gives the callbacks that were given up a new round, and returns them. */
export function reviveCallbacks(run: Run): Marker[] {
  const due = new Set(dueCallbacks(run).map(({ job }) => job));
  const givenUp = listMarkers(run, 'notifying').filter(({ job }) => !due.has(job));
  for (const { job } of givenUp) writeRecord(statePath(run, job), { failures: 0, error: '' });
  return givenUp;
}

/** Drops those of the chosen callbacks that have been failing. */
export async function abandonCallbacks(
  run: Run,
  isChosen: (marker: Marker) => boolean,
): Promise<void> {
  const failing = () =>
    listMarkers(run, 'notifying').filter(
      (marker) => isChosen(marker) && callbackState(run, marker.job).failures > 0,
    );
  if (failing().length === 0) return;
  await withLock(run, (locked) => {
    for (const marker of failing()) removeMarker(locked, marker);
  });
}

/** Makes one attempt, after the back-off that earlier ones have earned. */
export async function callBack(run: Run, marker: Marker, env: NodeJS.ProcessEnv): Promise<void> {
  const { job } = marker;
  const { failures } = callbackState(run, job);
  for (let second = failures === 0 ? 0 : 2 ** (failures - 1); second > 0; second--) {
    await sleep(1000);
    if (findCallback(run, job)?.owner !== marker.owner) return;
  }
  const error = await runCommand(run, job, env).catch(messageOf);
  if (error === null) await withLock(run, (locked) => removeMarker(locked, marker));
  else writeRecord(statePath(run, job), { failures: failures + 1, error });
}

/** Returns what went wrong, or null. */
async function runCommand(run: Run, job: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  // One that a dead supervisor started may still succeed, or have done so.
  const earlier = attachStep(run, job, 'on_done');
  if (earlier?.hasBegun() && (await awaitExit(run, job, earlier, env)) === null) return null;

  const spec = readSpec(run, job);
  const result = readResult(run, job);
  if (!spec?.settings.on_done || !result) return 'Its records are missing.';
  const step = await Step.launch(run.jobPath(job, 'on_done'), {
    program: platform.shell(spec.settings.on_done),
    cwd: spec.launched_from && existsSync(spec.launched_from) ? spec.launched_from : run.dir,
    env: { ...scrub(env), ...spec.shell_variables, FORKS_RUN: run.dir },
  });
  const record = { ...finishedRecord(run, result, spec), sandbox: isSandboxed(spec) };
  step.begin(`${JSON.stringify(record)}\n`);
  step.closeInput();
  return awaitExit(run, job, step, env);
}

/** What a command leaves running in time is not swept: it may have launched the next forks. */
async function awaitExit(
  run: Run,
  job: string,
  step: Step,
  env: NodeJS.ProcessEnv,
): Promise<string | null> {
  const family = step.family();
  const { end } = await watchProgram(step, {
    timeoutS: TIMEOUT_S,
    look: async () => (findCallback(run, job) ? POLL_MS : null),
    toSweep: (end) => (family && end !== 'exited' ? { family } : null),
  });
  maskFile(step.path('out'), env);
  if (end === 'timeout') return `It was still running after ${TIMEOUT_S} s.`;
  if (step.exitCode() === 0) return null;
  return `It ${describeExit(step.exitCode(), step.signal())}. ${step.tail('out')}`.trim();
}

function findCallback(run: Run, job: string): Marker | undefined {
  return listMarkers(run, 'notifying').find((marker) => marker.job === job);
}

function statePath(run: Run, job: string): string {
  return run.jobPath(job, 'on_done.state.json');
}
