import assert from 'node:assert/strict';
import { ownCpuSeconds } from '../processes.ts';
import { growthRow, timeRow } from '../rows.ts';
import { Forks } from '../runners/forks.ts';
import { stamp } from '../runners/runner.ts';
import { elapsedMs, interleave, timed } from '../timing.ts';

const WARM_UP_JOBS = 100;
const MEASURED_JOBS = 500;

export const usage = {
  isForksOnly: true,
  run: () =>
    Forks.use(async (runner) => {
      await runner.finishJobs(1);
      return { short: await timeUsage(runner, 10_000), long: await timeUsage(runner, 100_000) };
    }),
  rows: [
    timeRow('`usage`, 100,000 ledger lines', ({ long }) => long),
    growthRow('`usage`, 100,000 lines against 10,000', growth),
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
    },
    growthRow('A batch of 1,000 against one of 100', growth),
  ],
};

export const scaling = {
  isForksOnly: true,
  run: async () => ({ short: await cpuForEachJob(1000), long: await cpuForEachJob(10_000) }),
  rows: [
    {
      title: "The supervisor's CPU for each job, 1,000 queued",
      figure: ({ short }) => short.ms,
      show: (ms) => `${ms.toFixed(1)} ms`,
    },
    growthRow('CPU for each job, 10,000 queued against 1,000', growth),
  ],
};

function cpuForEachJob(queued) {
  return Forks.use(async (runner) => {
    await runner.setCap(4);
    runner.setTask(stamp('started'));
    await runner.startBatch(queued);
    await runner.stamped('started', WARM_UP_JOBS);
    const supervisor = runner.supervisor();
    const before = ownCpuSeconds(supervisor);
    await runner.stamped('started', WARM_UP_JOBS + MEASURED_JOBS);
    return { ms: (1000 * (ownCpuSeconds(supervisor) - before)) / MEASURED_JOBS };
  });
}

function growth({ short, long }) {
  return long.ms / short.ms;
}

async function timeUsage(runner, lines) {
  runner.growLedger(lines);
  return (await interleave(runner, [timed('usage', () => runner.call('usage'))], 3)).usage;
}

function timeBatch(count) {
  return Forks.use(async (runner) => {
    await runner.setCap(4);
    const ms = await elapsedMs(async () => {
      await runner.startBatch(count);
      await runner.settleBatch();
    });
    assert.equal(await runner.countJobs(), count);
    return { ms, jobsPerS: count / (ms / 1000) };
  });
}
