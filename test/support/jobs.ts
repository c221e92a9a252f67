import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scripted } from '../../simulator/model/script.ts';
import { replaceDurably } from '../../system/files.ts';
import { until } from './until.ts';

export const UNAUTHORIZED = { status: 401, type: 'authentication_error', message: 'bad key' };
export const OVERLOADED = { status: 529, type: 'overloaded_error', message: 'Overloaded' };

/** A prompt whose first response begins, and ends only when the gate is opened. */
export function gated(gate, text = 'done') {
  return scripted({ gate, text });
}

/** Waits until the job's agent has had a response, and returns its heartbeat. */
export function untilResponding(project, job) {
  return until(() => {
    const heartbeat = project.record(job, 'heartbeat');
    return heartbeat?.agent_pid && heartbeat.progress.turns > 0 && heartbeat;
  });
}

/** Waits for a result without calling forks, which would adopt jobs and count as an orchestrator. */
export function untilResult(project, job) {
  return until(
    () => project.ledger().some((line) => line.job === job) && project.record(job, 'result'),
  );
}

export function isAlive(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return process.platform !== 'linux' && answersSignal(pid);
  }
}

/** For a process that this test's own commands started. */
export async function killAndAwait(pid) {
  process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid));
}

/** The jobs that the stand-in agent has been started for, in order. */
export function standInStarts(project) {
  return readFileSync(join(project.home, 'starts'), 'utf8').trim().split('\n');
}

export function endings(jobs) {
  return jobs.map(({ job, status, reason }) => [job, status, reason].filter(Boolean).join(' '));
}

function answersSignal(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Lets time pass for a base, on the provider's clock and in the registry. */
export function ageBase(project, seconds, name = 'api') {
  const path = join(project.runDir, 'bases', `${name}.json`);
  const base = JSON.parse(readFileSync(path, 'utf8'));
  for (const field of ['touched_at', 'hit_at', 'revived_at', 'misses_accepted_at']) {
    const time = base.warmth[field];
    base.warmth[field] = time && new Date(Date.parse(time) - seconds * 1000).toISOString();
  }
  // A supervisor may be reading it.
  replaceDurably(path, JSON.stringify(base));
  project.world.advanceClock(seconds);
}

export function untilNoSupervisor(project) {
  return until(() =>
    readdirSync(join(project.runDir, 'index/supervisors')).every(
      (owner) => !isAlive(Number.parseInt(owner, 10)),
    ),
  );
}
