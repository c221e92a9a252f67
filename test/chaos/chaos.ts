// Launches jobs while it SIGKILLs supervisors, waiters and launchers, and then audits the run.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive, standInStarts, untilNoSupervisor } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';

const CAP = 4;
const MAX_BATCH = 6;

export async function runChaos(t, { jobs, seed }) {
  const project = await standInProject(t, '--max-parallel', String(CAP));
  const chaos = new Chaos(project, seededRandom(seed));
  const mischief = [chaos.killSupervisors(), chaos.killJobs(), chaos.wait(), chaos.wait()];
  await Promise.all([chaos.launch('a', jobs / 2), chaos.launch('b', jobs / 2)]);
  await chaos.untilQueueIsShort(0);
  chaos.isOver = true;
  await Promise.all(mischief);

  do await chaos.collect(project.start(['wait', '--full']));
  while (chaos.unfinished().length > 0);
  await untilNoSupervisor(project);
  return audit(project, chaos);
}

class Chaos {
  isOver = false;
  killed = { supervisors: 0, waiters: 0, launchers: 0 };
  acknowledged = [];
  /** Results printed by waits that lived to exit, and by any wait. */
  delivered = [];
  printed = new Set();

  constructor(project, random) {
    this.project = project;
    this.random = random;
  }

  async launch(prefix, count) {
    for (let done = 0; done < count; ) {
      const size = Math.min(count - done, 1 + Math.floor(this.random() * MAX_BATCH));
      const tasks = Array.from({ length: size }, () => ({
        name: `${prefix}${done++}`,
        prompt: act(
          { span: 'begin' },
          'respond',
          { sleepMs: this.random() ** 4 * 1500 },
          { span: 'end' },
          'result',
        ),
      }));
      await this.untilQueueIsShort(3 * CAP);
      // Running the same command again starts only what is missing.
      while (!(await this.#tryLaunch(tasks))) this.killed.launchers++;
      this.acknowledged.push(...tasks.map(({ name }) => `${name}.1`));
    }
  }

  async killSupervisors() {
    while (!this.isOver) {
      await sleep(this.random() * 900);
      const pid = Number.parseInt(this.#pick(this.#index('supervisors')) ?? '', 10);
      if (!this.#isOurSupervisor(pid)) continue;
      try {
        process.kill(pid, 'SIGKILL');
        this.killed.supervisors++;
      } catch {
        // It had just finished.
      }
    }
  }

  async killJobs() {
    while (!this.isOver) {
      await sleep(this.random() * 1000);
      const job = this.#pick(this.unfinished())?.split('~')[1];
      if (!job) continue;
      const kills = await Promise.all([1, 2].map(() => this.project.forks(['kill', job])));
      for (const { code, reply } of kills)
        assert.ok(code === 0 || reply.error?.code === 'not_found', JSON.stringify(reply));
    }
  }

  async wait() {
    while (!this.isOver) {
      const waiter = this.project.start(['wait', '--any', '--timeout-s', '2']);
      if (!(await this.collect(this.#maybeKill(waiter, 0.5)))) this.killed.waiters++;
      await sleep(this.random() * 300);
    }
  }

  /** Returns whether the wait lived to exit. */
  async collect(waiter) {
    const outcome = await waiter.done;
    assert.notEqual(outcome.code, 2, outcome.stdout);
    const jobs = outcome.stdout.endsWith('\n') ? outcome.reply.results.map(({ job }) => job) : [];
    for (const job of jobs) this.printed.add(job);
    if (outcome.code !== null) this.delivered.push(...jobs);
    return outcome.code !== null;
  }

  unfinished() {
    return [...this.#index('queued'), ...this.#index('running')];
  }

  async untilQueueIsShort(length) {
    while (this.#index('queued').length > length) await sleep(50);
  }

  async #tryLaunch(tasks) {
    const input = tasks.map((task) => JSON.stringify(task)).join('\n');
    const launcher = this.project.start(['fork', 'api', '--tasks', '-'], { input });
    const { code, stdout } = await this.#maybeKill(launcher, 0.4).done;
    assert.ok(code === 0 || code === null, stdout);
    return code === 0;
  }

  #maybeKill(command, chance) {
    if (this.random() < chance)
      setTimeout(() => command.child.kill('SIGKILL'), this.random() * 300);
    return command;
  }

  #isOurSupervisor(pid) {
    try {
      return (
        isAlive(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(this.project.runDir)
      );
    } catch {
      return false;
    }
  }

  #index(name) {
    return readdirSync(join(this.project.runDir, 'index', name));
  }

  #pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }
}

function audit(project, chaos) {
  const folders = readdirSync(join(project.runDir, 'jobs')).sort();
  const ledger = project.ledger();
  assert.deepEqual(ledger.map(({ job }) => job).sort(), folders, 'one ledger line for each job');
  const results = folders.map((job) => project.record(job, 'result'));
  assert.ok(results.every(Boolean), 'one result for each job');
  const forks = results.filter(({ kind }) => kind === 'fork');
  assert.deepEqual(
    forks.map(({ job }) => job),
    chaos.acknowledged.toSorted(),
    'each task is one job',
  );
  assert.deepEqual(
    forks.filter(({ status, reason }) => status !== 'ok' && reason !== 'requested'),
    [],
    'no work is lost',
  );

  const starts = standInStarts(project);
  assert.equal(new Set(starts).size, starts.length, 'none starts twice');
  assert.equal(new Set(chaos.delivered).size, chaos.delivered.length, 'none is delivered twice');
  assert.deepEqual(
    forks.filter(({ job }) => !chaos.printed.has(job)),
    [],
    'each is delivered',
  );
  const mostAtOnce = peakOverlap(readFileSync(join(project.home, 'spans'), 'utf8'));
  assert.ok(mostAtOnce <= CAP, `${mostAtOnce} ran at once`);

  const ok = forks.filter(({ status }) => status === 'ok').length;
  return {
    jobs: forks.length,
    ok,
    killed_on_request: forks.length - ok,
    most_at_once: mostAtOnce,
    sigkilled: chaos.killed,
  };
}

/** By the agents' own log. One that was killed has no end, and is left out. */
function peakOverlap(log) {
  const lines = log
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
  const ended = new Set(lines.filter(([edge]) => edge === 'end').map(([, job]) => job));
  let [running, peak] = [0, 0];
  for (const [edge] of lines.filter(([, job]) => ended.has(job))) {
    running += edge === 'begin' ? 1 : -1;
    peak = Math.max(peak, running);
  }
  return peak;
}

/** The Park-Miller generator. The seed fixes the choices, though not the scheduler's timing. */
function seededRandom(seed) {
  let state = seed * 7919;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
