import assert from 'node:assert/strict';
import { growthRow, ratioRow } from '../rows.ts';
import { Forks } from '../runners/forks.ts';
import { elapsedMs, interleave, timed } from '../timing.ts';

/** Ten times the work may take this many times as long, and still count as linear. */
const LINEAR = 12;

export const usage = {
  isForksOnly: true,
  run: () =>
    Forks.use(async (runner) => {
      await runner.finishJobs(1);
      return { short: await timeUsage(runner, 10_000), long: await timeUsage(runner, 100_000) };
    }),
  rows: [
    ratioRow('`usage`, 100,000 ledger lines', ({ long }) => long, 20),
    growthRow('`usage`, 100,000 lines against 10,000', growth, LINEAR),
  ],
};

export const batch = {
  isForksOnly: true,
  run: async () => ({ short: await timeBatch(100), long: await timeBatch(1000) }),
  rows: [
    {
      title: 'A batch of 1,000 instant jobs, 4 at a time',
      figure: ({ long }) => long.jobsPerS,
      show: (rate) => `${rate.toFixed(1)} jobs/s`,
      target: '25 jobs/s or more',
      isMet: (rate) => rate >= 25,
    },
    growthRow('A batch of 1,000 against one of 100', growth, LINEAR),
  ],
};

function growth({ short, long }) {
  return long.ms / short.ms;
}

async function timeUsage(runner, lines) {
  runner.growLedger(lines);
  return (await interleave(runner, [timed('usage', () => runner.call('usage'))], 3)).usage;
}

function timeBatch(count) {
  return Forks.use(async (runner) => {
    await runner.call('init', '--max-parallel', '4');
    const ms = await elapsedMs(async () => {
      await runner.startBatch(count);
      await runner.settleBatch();
    });
    assert.equal(await runner.countJobs(), count);
    return { ms, jobsPerS: count / (ms / 1000) };
  });
}
