import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { amountRow, growthRow, timeRow } from '../rows.ts';
import { Forks } from '../runners/forks.ts';
import { stamp } from '../runners/runner.ts';
import { interleave, now, timed } from '../timing.ts';

const SHORT_HISTORY = 10;
const LONG_HISTORY = { forks: 10_000, peers: 1000 };
const FEW_ROUNDS = 5;
/** Time for a supervisor to fall idle, so that it does not slow the next sample. */
const CALM_MS = 50;

export const fork = {
  run: (Kind) => Kind.use((runner) => interleave(runner, [() => launch(runner)])),
  rows: [
    timeRow('`fork` returns', ({ returned }) => returned),
    timeRow("From `fork` to the job's start, with a supervisor alive", ({ started }) => started),
  ],
};

export const cold = {
  isForksOnly: true,
  run: () =>
    Forks.use((runner) =>
      interleave(runner, [() => runner.dismissSupervisor().then(() => launch(runner))]),
    ),
  rows: [timeRow("From `fork` to the job's start, with no supervisor", ({ started }) => started)],
};

export const list = {
  run: (Kind) =>
    Kind.use(async (runner) => {
      await fillHistory(runner, SHORT_HISTORY);
      const short = await interleave(runner, [timed('list', () => runner.list())]);
      await fillHistory(runner, LONG_HISTORY.peers);
      const long = await interleave(runner, [timed('list', () => runner.list())], FEW_ROUNDS);
      return { short: short.list, long: long.list };
    }),
  rows: [
    timeRow('`list`, 10 finished jobs', ({ short }) => short),
    timeRow('`list`, 1,000 finished jobs', ({ long }) => long),
  ],
};

export const history = {
  isForksOnly: true,
  run: () => Forks.use((short) => Forks.use((long) => compareHistories(short, long))),
  rows: ['list', 'fork', 'wait'].map((command) =>
    growthRow(
      `\`${command}\`, 10,000 finished jobs against 10`,
      (times) => times[`long ${command}`].ms / times[`short ${command}`].ms,
    ),
  ),
};

export const wait = {
  run: (Kind) =>
    Kind.prototype.wait &&
    Kind.use((runner) => interleave(runner, [(round) => notice(runner, round)], FEW_ROUNDS)),
  rows: [amountRow("From the job's exit to `wait` returning", ({ noticed }) => noticed.ms, ' ms')],
};

async function launch(runner) {
  runner.setTask(stamp('started'));
  const start = now();
  const id = await runner.start();
  const returned = now() - start;
  const started = (await runner.stamped('started')) - start;
  await runner.settle(id);
  await sleep(CALM_MS);
  return { returned, started };
}

async function notice(runner, round) {
  const gate = join(runner.home, 'gate');
  rmSync(gate, { force: true });
  runner.setTask(stamp('started'), `until [ -e '${gate}' ]; do sleep 0.02; done`, stamp('ended'));
  const id = await runner.start();
  await runner.stamped('started');
  // The pause lets `wait` start, and varies so that no polling interval is always met in phase.
  const opened = sleep(700 + round * 230).then(() => writeFileSync(gate, ''));
  const [returned] = await Promise.all([runner.wait(id).then(now), opened]);
  return { noticed: returned - (await runner.stamped('ended')) };
}

async function fillHistory(runner, total) {
  await (total === SHORT_HISTORY ? runner.finishJobs(total) : runner.growHistory(total));
  assert.ok((await runner.countJobs()) >= total, `It holds fewer than ${total} jobs.`);
}

async function compareHistories(short, long) {
  for (const runner of [short, long]) await fillHistory(runner, SHORT_HISTORY);
  await fillHistory(long, LONG_HISTORY.forks);
  const samplers = Object.entries({ short, long }).flatMap(([size, runner]) => [
    timed(`${size} list`, () => runner.list()),
    async () => ({ [`${size} fork`]: (await launch(runner)).returned }),
    timed(`${size} wait`, () => runner.call('wait')),
  ]);
  return interleave(short, samplers);
}
