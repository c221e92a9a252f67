import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { copyPackage } from '../../../scripts/package-copy.js';
import { listFolder, removeIfPresent } from '../../../system/files.ts';
import { supervisorsOf, untilNoSupervisor } from '../../support/jobs.ts';
import { folderCopier } from './copy.ts';
import { JOB, Runner } from './runner.ts';

const SLOTS = 200;
let program = null;

export class Forks extends Runner {
  static label = 'forks';

  static get program() {
    program ??= copyPackage();
    return program;
  }

  runDir = join(this.repo, '.forks/default');

  async open() {
    mkdirSync(join(this.home, '.claude/projects/stand-in'), { recursive: true });
    await this.call('init', '--binary', JOB, '--max-parallel', String(SLOTS));
    await this.call('train', 'api', '--prompt', 'Read.', '--wait');
  }

  setCap(slots) {
    return this.call('init', '--max-parallel', String(slots));
  }

  supervisor() {
    return { pid: supervisorsOf(this)[0] };
  }

  dismissSupervisor() {
    return untilNoSupervisor(this);
  }

  async reply(...args) {
    return JSON.parse(await this.call(...args));
  }

  async start() {
    return (await this.reply('fork', 'api', '--prompt', 'Work.')).jobs[0].job;
  }

  async startBatch(count) {
    const batch = `batch${this.#ledgerLines().length}`;
    const tasks = join(this.root, 'tasks.txt');
    writeFileSync(tasks, Array.from({ length: count }, (_, index) => `Task ${index}\n`).join(''));
    await this.call('fork', 'api', batch, '--tasks', tasks);
  }

  settleBatch() {
    return this.call('wait', '--all', '--full');
  }

  list() {
    return this.call('list');
  }

  async countJobs() {
    return this.#ledgerLines().filter((line) => JSON.parse(line).kind === 'fork').length;
  }

  wait(job) {
    return this.call('wait', job);
  }

  kill(job) {
    return this.call('kill', job);
  }

  close() {
    // Booking 10,000 queued jobs as killed would take longer than the measure did.
    const queue = join(this.runDir, 'index-2/queued');
    for (const marker of listFolder(queue)) removeIfPresent(join(queue, marker));
    return this.call('kill', '--all');
  }

  /** The copies are named as forks without a name are, so that finding a free name is measured. */
  async growHistory(total) {
    const { name, line } = this.#lastFork();
    const copy = folderCopier(join(this.runDir, 'jobs', `${name}.1`), name);
    const lines = [];
    const missing = total - (await this.countJobs());
    for (let number = 1; lines.length < missing; number++) {
      const folder = join(this.runDir, 'jobs', `api-${number}.1`);
      if (existsSync(folder)) continue;
      copy(folder, `api-${number}`);
      lines.push(line.replace(name, `api-${number}`));
    }
    this.#book(lines);
    // Booking a real job brings the saved totals up to date.
    await this.finishJobs(1);
  }

  growLedger(total) {
    const { name, line } = this.#lastFork();
    const { length } = this.#ledgerLines();
    const copy = (_, index) => line.replace(name, `copy-${length + index}`);
    this.#book(Array.from({ length: total - length }, copy));
  }

  #lastFork() {
    const line = this.#ledgerLines().findLast((line) => JSON.parse(line).kind === 'fork');
    return { name: JSON.parse(line).job.split('.')[0], line };
  }

  #ledgerLines() {
    return readFileSync(join(this.runDir, 'ledger.jsonl'), 'utf8').trimEnd().split('\n');
  }

  #book(lines) {
    appendFileSync(join(this.runDir, 'ledger.jsonl'), `${lines.join('\n')}\n`);
  }
}
