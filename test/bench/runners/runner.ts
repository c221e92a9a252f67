import { execFile } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { createScratch } from '../../../simulator/scratch.ts';
import { destroy } from '../../support/processes.ts';
import { ROOT } from '../../support/project.ts';
import { until } from '../../support/until.ts';
import { processesWithHome } from '../processes.ts';

export const JOB = join(ROOT, 'test/bench/job.sh');
export const PATH = [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter);

const LIMITS = { timeout: 10 * 60_000, maxBuffer: 2 ** 28 };

const scratches = new Set();

// Jobs and daemons outlive their launcher by design, so an interrupted run must end them.
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, async () => {
    // The set may grow meanwhile, as the run goes on to its next measure.
    for (const scratch of scratches) await discard(scratch);
    process.exit(1);
  });
}

async function discard(scratch) {
  const remaining = () => processesWithHome(scratch.home);
  while (remaining().length > 0) await destroy(...remaining());
  await scratch.close();
  scratches.delete(scratch);
}

/** A line of a task that records the time under this name. */
export function stamp(name) {
  return `date +%s%N >> "$HOME/${name}.stamps"`;
}

/**
 * A job runner with a scratch HOME and a clean environment. Each kind has a `label`, a `program`,
 * and `open`, `start` (which returns an id), `list`, `countJobs`, `kill` and `close`. Some have `wait`
 * and `setCap`.
 */
export class Runner {
  static versionFlag = '--version';

  /** Opens a runner for the length of `work`, and leaves nothing of it behind. */
  static async use(work) {
    const scratch = await createScratch({ PATH });
    scratches.add(scratch);
    const runner = new this(scratch);
    try {
      scratch.commit({ 'README.md': '# Sample\n' });
      runner.setTask(':');
      await runner.open();
      return await work(runner);
    } finally {
      await runner.close().catch((error) => console.error(error.message));
      await discard(scratch);
    }
  }

  constructor({ close: _ofScratch, ...scratch }) {
    Object.assign(this, scratch);
  }

  async exec(file, args) {
    const call = promisify(execFile)(file, args, { cwd: this.repo, env: this.env, ...LIMITS });
    call.child.stdin.end();
    return (await call).stdout;
  }

  call(...args) {
    return this.exec(this.constructor.program, args);
  }

  /** Sets the shell lines that the next jobs run, and forgets the earlier jobs' stamps. */
  setTask(...lines) {
    writeFileSync(join(this.home, 'task.sh'), `${lines.join('\n')}\n`);
    for (const name of ['started', 'ended']) rmSync(this.#stampFile(name), { force: true });
  }

  /** Waits for this many stamps, and returns the last in milliseconds since 1970. */
  async stamped(name, count = 1) {
    const file = this.#stampFile(name);
    const read = () => (existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []);
    await until(() => read().length > count, LIMITS.timeout / 5);
    return Number(read()[count - 1]) / 1e6;
  }

  async startBatch(count) {
    const ids = [];
    while (ids.length < count) ids.push(await this.start());
    return ids;
  }

  /** Lets a job whose task is over come to its end. */
  async settle(id) {
    await this.wait?.(id);
  }

  /** Runs instant jobs to their end. */
  async finishJobs(count) {
    this.setTask(stamp('ended'));
    const ids = await this.startBatch(count);
    await this.stamped('ended', count);
    await this.settleBatch(ids);
  }

  async settleBatch(ids) {
    for (const id of ids) await this.settle(id);
  }

  /** Makes a long history out of a short one. */
  async growHistory(total) {
    await this.finishJobs(total - (await this.countJobs()));
  }

  /** What the runner adds to jobs that have become `sleep`. */
  async supervision() {
    return processesWithHome(this.home).filter(({ name }) => name !== 'sleep');
  }

  #stampFile(name) {
    return join(this.home, `${name}.stamps`);
  }
}
