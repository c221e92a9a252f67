import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scripted } from '../../../simulator/model/script.ts';
import { bash } from '../../support/project.ts';
import { until } from '../../support/until.ts';
import { folderCopier } from './copy.ts';
import { JOB, Runner } from './runner.ts';

const SLOTS = '200';
const PERMISSIONS = ['--permission-mode', 'dontAsk', '--allowed-tools', 'Bash'];

class Pueue extends Runner {
  static label = 'pueue';
  static program = 'pueue';

  async open() {
    this.env.XDG_RUNTIME_DIR = this.root;
    spawn('pueued', { env: this.env, stdio: 'ignore' }).on('error', console.error);
    await until(() => this.list().catch(() => false));
    await this.setCap(SLOTS);
  }

  setCap(slots) {
    return this.call('parallel', String(slots));
  }

  async start() {
    return (await this.call('add', '--print-task-id', `exec '${JOB}'`)).trim();
  }

  list() {
    return this.call('status', '--json');
  }

  async countJobs() {
    return Object.keys(JSON.parse(await this.list()).tasks).length;
  }

  wait(id) {
    return this.call('wait', id);
  }

  /** Its `wait` looks only every two seconds, which would add that to every sample. */
  settle() {}

  settleBatch() {
    return this.call('wait');
  }

  kill(id) {
    return this.call('kill', id);
  }

  close() {
    return this.call('shutdown');
  }
}

class Pm2 extends Runner {
  static label = 'pm2';
  static program = 'pm2';
  #started = 0;

  async open() {
    const folder = join(this.home, '.pm2');
    Object.assign(this.env, { PM2_HOME: folder, PM2_DISABLE_VERSION_CHECK: 'true' });
    // Without this file, its first start asks a server for the latest version.
    mkdirSync(folder);
    writeFileSync(join(folder, 'touch'), '');
    await this.call('ping');
  }

  async start() {
    const name = `job-${++this.#started}`;
    await this.call('start', JOB, '--name', name, '--interpreter', 'none', '--no-autorestart');
    return name;
  }

  async startBatch(count, settings = {}) {
    const names = Array.from({ length: count }, () => `job-${++this.#started}`);
    const app = { script: JOB, interpreter: 'none', autorestart: false, ...settings };
    const file = join(this.root, 'apps.json');
    writeFileSync(file, JSON.stringify({ apps: names.map((name) => ({ name, ...app })) }));
    await this.call('start', file);
    return names;
  }

  async growHistory(total) {
    await this.startBatch(total - this.#started, { autostart: false });
  }

  list() {
    return this.call('jlist');
  }

  async countJobs() {
    return JSON.parse(await this.list()).length;
  }

  kill(name) {
    return this.call('stop', name);
  }

  close() {
    return this.call('kill');
  }
}

class TaskSpooler extends Runner {
  static label = 'task-spooler';
  static program = 'tsp';
  static versionFlag = '-V';

  async open() {
    Object.assign(this.env, { TS_SOCKET: join(this.root, 'tsp.socket'), TS_MAXFINISHED: '10000' });
    await this.setCap(SLOTS);
  }

  setCap(slots) {
    return this.call('-S', String(slots));
  }

  async start() {
    return (await this.call(JOB)).trim();
  }

  list() {
    return this.call('-l');
  }

  async countJobs() {
    return (await this.list()).match(/^\d+ /gm).length;
  }

  wait(id) {
    return this.call('-w', id);
  }

  kill(id) {
    return this.call('-k', id);
  }

  close() {
    return this.call('-K');
  }
}

/** It runs only itself, so the simulated model has its Bash tool run the job. */
class ClaudeBackground extends Runner {
  static label = 'claude --bg';
  static program = 'claude';

  async open() {
    const firstRunAnswers = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [this.env.ANTHROPIC_API_KEY] },
      projects: { [this.repo]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(this.home, '.claude.json'), JSON.stringify(firstRunAnswers));
  }

  async start() {
    const prompt = scripted({ tools: [bash(`'${JOB}'`)] });
    const output = await this.call('--bg', prompt, ...PERMISSIONS);
    return output.match(/claude stop (\w+)/)[1];
  }

  /** A session stays open after its answer. */
  settle(id) {
    return this.kill(id);
  }

  async growHistory(total) {
    const sessions = JSON.parse(await this.list());
    const jobs = join(this.home, '.claude/jobs');
    const copy = folderCopier(join(jobs, sessions[0].id), sessions[0].id);
    for (let number = sessions.length; number < total; number++) {
      const id = String(number).padStart(8, '0');
      copy(join(jobs, id), id);
    }
  }

  list() {
    return this.call('agents', '--json', '--all');
  }

  async countJobs() {
    return JSON.parse(await this.list()).length;
  }

  /** The sessions are the agents, so neither they nor their shells count. */
  async supervision() {
    const agents = JSON.parse(await this.list()).map(({ pid }) => pid);
    const processes = await super.supervision();
    return processes.filter(({ pid, ppid }) => !agents.includes(pid) && !agents.includes(ppid));
  }

  kill(id) {
    return this.call('stop', id);
  }

  close() {
    return this.call('daemon', 'stop', '--any');
  }
}

export const PEERS = [Pueue, Pm2, TaskSpooler, ClaudeBackground];
