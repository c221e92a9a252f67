import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Run } from '../../registry/run.ts';
import { scripted } from '../../simulator/model/script.ts';
import { dismissSupervisors } from '../../supervisor/detach.ts';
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

/** With none of the product's code. */
export function isAlive(pid) {
  try {
    // Wine shows a /proc too, but its pids are those of Linux.
    if (process.platform !== 'linux') return process.kill(pid, 0);
    return !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** For a process that this test's own commands started. A supervisor's keeper goes with it. */
export async function killAndAwait(pid) {
  for (const doomed of [...keepersOf(pid), pid]) await killAlone(doomed);
}

/** If it is a supervisor, its keeper takes its place. */
export async function killAlone(pid) {
  if (isAlive(pid)) process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid));
}

export function keepersOf(pid) {
  const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=', '-o', 'ppid=', '-o', 'args=']);
  return [...table.toString().matchAll(/^ *(\d+) +(\d+) .*keeper\.cjs/gm)]
    .filter(([, , parent]) => Number(parent) === pid)
    .map(([, keeper]) => Number(keeper));
}

/** The pids of the run's live supervisors. */
export function supervisorsOf(project) {
  const owners = readdirSync(new Run(project.runDir).indexPath('supervisors'));
  return owners.map((owner) => Number.parseInt(owner, 10)).filter(isAlive);
}

/** The jobs that the stand-in agent has been started for, in order. */
export function standInStarts(project) {
  return readFileSync(join(project.home, 'starts'), 'utf8').trim().split('\n');
}

export function endings(jobs) {
  return jobs.map(({ job, status, reason }) => [job, status, reason].filter(Boolean).join(' '));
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

/** Spares the test the seconds for which an idle supervisor waits for more jobs. */
export function untilNoSupervisor(project) {
  return until(async () => {
    await dismissSupervisors(new Run(project.runDir));
    return supervisorsOf(project).length === 0;
  });
}
