// Reads /proc with none of the product's code, so that a blind spot there cannot hide a survivor.
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findOnPath } from '../../system/programs/resolve.ts';
import { ROOT } from './project.ts';
import { until } from './until.ts';

/** A reason to skip, or false. */
export const NEEDS_PROC = process.platform !== 'linux' && 'it checks processes through /proc';
export const NEEDS_SHAPES = NEEDS_PROC || (!isInstalled('perl') && 'it needs perl');

export function isInstalled(program) {
  return findOnPath(program, process.env) !== null;
}

/** The live process with this pid, or null. */
export function look(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/.*\) /s, '').split(' ');
    const [state, ppid, , session] = fields;
    const started = Number(fields[19]);
    return state === 'Z' ? null : { pid, started, state, ppid: +ppid, session: +session };
  } catch {
    return null;
  }
}

export function lives({ pid, started }) {
  return look(pid)?.started === started;
}

export function signal(identity, name) {
  if (lives(identity)) process.kill(identity.pid, name);
}

/** Ends these processes now, and returns once they are gone. */
export async function destroy(...identities) {
  for (const identity of identities) signal(identity, 'SIGKILL');
  await until(() => !identities.some(lives));
}

/** The supervisor, wrapper and agent of a job, once all three are on record. */
export async function processesOfJob(project, job) {
  await until(() => project.record(job, 'heartbeat')?.agent_pid);
  const { supervisor_pid, agent_pid } = project.record(job, 'heartbeat');
  const wrapperPid = project.record(job, 'agent').wrapper.pid;
  return { supervisor: look(supervisor_pid), wrapper: look(wrapperPid), agent: look(agent_pid) };
}

/** Processes for a job to start with `command`. See shapes.pl. */
export class Shapes {
  constructor(project, names) {
    this.names = names;
    this.folder = mkdtempSync(join(project.root, 'shapes-'));
    const words = [join(ROOT, 'test/support/shapes.pl'), this.folder, 'start', ...names];
    this.command = `perl ${words.map((word) => `'${word}'`).join(' ')} > /dev/null 2>&1`;
  }

  ready() {
    return until(() => this.#lines('ready').length === this.names.length);
  }

  /** Every process that has reported itself as this shape. */
  reported(name) {
    return this.#lines(name).map((line) => {
      const [pid, started] = line.split(' ').map(Number);
      return { pid, started };
    });
  }

  surviving() {
    return this.names.filter((name) => this.reported(name).some(lives));
  }

  destroy() {
    return destroy(...this.names.flatMap((name) => this.reported(name)));
  }

  #lines(file) {
    const path = join(this.folder, file);
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];
  }
}
