// Launches jobs while it SIGKILLs supervisors, keepers and commands, and then audits the run.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Run } from '../../registry/run.ts';
import { listSigns } from '../../registry/signs.ts';
import { isAlive, untilNoSupervisor } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { audit, CAP, CHECK_CAP, readLog } from './audit.ts';

export const SEED = Number(process.env.CHAOS_SEED ?? 1);
export const skip =
  process.platform !== 'linux' && 'verifies through /proc that what it kills is its own';
const MAX_BATCH = 6;
const CHECK = ['begin', 'end']
  .map((edge) => `echo "${edge} $$" >> "$HOME/checks"`)
  .join('; sleep 0.2; ');

export async function runChaos(t, { jobs, worktreeShare }) {
  const project = await standInProject(
    t,
    '--max-parallel',
    String(CAP),
    '--max-parallel-checks',
    String(CHECK_CAP),
  );
  const chaos = new Chaos(project, seededRandom(SEED), worktreeShare);
  const mischief = [chaos.killSupervisors(), chaos.killJobs(), chaos.wait(), chaos.wait()];
  if (worktreeShare > 0) mischief.push(chaos.merge());
  await Promise.all([chaos.launch('a', jobs / 2), chaos.launch('b', jobs / 2)]);
  await chaos.untilQueueIsShort(0);
  chaos.isOver = true;
  await Promise.all(mischief);

  do await chaos.collect(project.start(['wait', '--full']));
  while (chaos.unfinished().length > 0);
  if (worktreeShare > 0) await project.ok('merge', '--all');
  await untilNoSupervisor(project);
  return audit(project, chaos);
}

class Chaos {
  isOver = false;
  killed = { supervisors: 0, keepers: 0, waiters: 0, launchers: 0, merges: 0 };
  /** Launches whose jobs went to a supervisor that was there before them. */
  handOvers = 0;
  acknowledged = [];
  /** Results printed by waits that lived to exit, and by any wait. */
  delivered = [];
  printed = new Set();

  constructor(project, random, worktreeShare) {
    this.worktreeShare = worktreeShare;
    this.project = project;
    this.random = random;
  }

  async launch(prefix, count) {
    for (let done = 0; done < count; ) {
      const size = Math.min(count - done, 1 + Math.floor(this.random() * MAX_BATCH));
      const tasks = Array.from({ length: size }, () => this.#task(`${prefix}${done++}`));
      await this.untilQueueIsShort(3 * CAP);
      // Running the same command again starts only what is missing.
      while (!(await this.#tryLaunch(tasks, prefix))) this.killed.launchers++;
      this.acknowledged.push(...tasks.map(({ name }) => `${name}.1`));
    }
  }

  async killSupervisors() {
    while (!this.isOver) {
      await this.#pause(4);
      const sign = this.#pick(this.#signs());
      const dice = this.random();
      if (dice < 0.4 && this.#killOurs(sign?.keeper)) this.killed.keepers++;
      if (dice > 0.1 && this.#killOurs(sign?.owner)) this.killed.supervisors++;
    }
  }

  async merge() {
    while (!this.isOver) {
      await this.#pause(12);
      const merger = this.project.start(['merge', '--all', '--check', 'true']);
      const { code, stdout } = await this.#maybeKill(merger, 0.2, 1500).done;
      if (code === null) this.killed.merges++;
      else assert.ok(code === 0 || stdout.includes('"not_found"'), stdout);
    }
  }

  async killJobs() {
    while (!this.isOver) {
      await this.#pause(16);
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

  /** Counted in the agents' beginnings and ends, so that a busy machine meets as much mischief. */
  async #pause(mostEvents) {
    const events = () => readLog(this.project.home, 'spans').split('\n').length;
    const goal = events() + this.random() * mostEvents;
    while (!this.isOver && events() < goal) await sleep(20);
    await sleep(this.random() * 200);
  }

  #task(name) {
    const hasWorktree = this.random() < this.worktreeShare;
    const prompt = act(
      { span: 'begin' },
      'respond',
      ...(hasWorktree ? [{ shell: `echo ${name} >> ${name}.txt` }] : []),
      { sleepMs: this.random() ** 4 * 1500 },
      { span: 'end' },
      'result',
    );
    return { name, prompt, ...(hasWorktree && { worktree: true, check: CHECK }) };
  }

  /** Each launcher has an environment of its own, and so a supervisor of its own. */
  async #tryLaunch(tasks, prefix) {
    const input = tasks.map((task) => JSON.stringify(task)).join('\n');
    const env = { LAUNCHER: prefix };
    const earlier = this.#signs().flatMap(({ owner, keeper }) => [owner, keeper]);
    const launcher = this.project.start(['fork', 'api', '--tasks', '-'], { input, env });
    const { code, stdout } = await this.#maybeKill(launcher, 0.4).done;
    assert.ok(code === 0 || code === null, stdout);
    const marker = this.unfinished().find((file) => file.includes(`~${tasks.at(-1).name}.1~`));
    if (code === 0 && earlier.includes(marker?.split('~')[2])) this.handOvers++;
    return code === 0;
  }

  #maybeKill(command, chance, withinMs = 300) {
    if (this.random() < chance)
      setTimeout(() => command.child.kill('SIGKILL'), this.random() * withinMs);
    return command;
  }

  /** Returns whether it was alive, and a supervisor or keeper of this run. */
  #killOurs(owner) {
    const pid = Number.parseInt(owner, 10);
    try {
      const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      return command.includes(this.project.runDir) && process.kill(pid, 'SIGKILL');
    } catch {
      return false;
    }
  }

  #signs() {
    const signs = listSigns(new Run(this.project.runDir));
    return signs.filter(({ owner }) => isAlive(Number.parseInt(owner, 10)));
  }

  #index(name) {
    return readdirSync(join(this.project.runDir, 'index-2', name));
  }

  #pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }
}

/** The Park-Miller generator. The seed fixes the choices, though not the scheduler's timing. */
function seededRandom(seed) {
  let state = seed * 7919;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
