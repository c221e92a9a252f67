import { copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { destroy, look } from '../support/processes.ts';
import { until } from '../support/until.ts';

/** A HOME and a clone of its own, in which a worker can be started. */
export class Machine {
  constructor(project, host, flags, env) {
    this.project = project;
    this.host = host;
    this.flags = flags;
    this.home = join(project.root, host, 'home');
    this.repo = join(project.root, host, 'clone');
    this.env = { ...env, HOME: this.home };
    mkdirSync(this.home, { recursive: true });
    copyFileSync(join(project.home, '.gitconfig'), join(this.home, '.gitconfig'));
    project.git('clone', '--quiet', '--no-local', project.repo, this.repo);
  }

  async start() {
    const args = ['worker', ...this.flags, '--host', this.host, '--slots', '3'];
    this.worker = this.project.start(args, { cwd: this.repo, env: this.env });
    const { child, output } = this.worker;
    await until(() => output.stdout.includes('\n') || child.exitCode !== null, 180_000);
    if (!output.stdout.includes('"ok":true')) throw new Error(output.stdout + output.stderr);
  }

  stop(signal) {
    this.worker?.child.kill(signal);
    return this.worker?.done;
  }

  /** Everything that was started with this machine's HOME, the worker aside. */
  processes() {
    const isOwn = (pid) => environmentOf(pid).includes(`HOME=${this.home}`);
    const pids = readdirSync('/proc').map(Number).filter(Boolean);
    return pids
      .filter((pid) => pid !== this.worker?.child.pid && isOwn(pid))
      .flatMap((pid) => look(pid) ?? []);
  }

  jobProcesses() {
    const isOfJob = (variable) => variable.startsWith('FORKS_CHILD=');
    return this.processes().filter(({ pid }) => environmentOf(pid).some(isOfJob));
  }

  /** As a power cut would. */
  async close() {
    await this.stop('SIGKILL');
    while (this.processes().length > 0) await destroy(...this.processes());
  }

  guests() {
    const entries = readdirSync(join(this.repo, '.forks'));
    const inside = entries.flatMap((entry) => readdirSync(join(this.repo, '.forks', entry)));
    return inside.filter((name) => /\.\d+$/.test(name));
  }
}

export function environmentOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
  } catch {
    return [];
  }
}
