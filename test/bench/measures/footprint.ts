import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuSeconds, peakRssMb, pssMb } from '../processes.ts';
import { amountRow } from '../rows.ts';
import { Forks } from '../runners/forks.ts';
import { stamp } from '../runners/runner.ts';
import { elapsedMs } from '../timing.ts';

/** V8 shrinks its heap once, some seconds after a process falls idle. */
const SETTLE_MS = 12_000;
/** One whole cycle of heartbeats. */
const IDLE_MS = 30_000;
const CAP = 4;
const SEPARATE_COMMANDS = 60;
const STREAM_LINE_BYTES = 10_000;
const STREAM_LINES = 100_000;

export const idle = {
  run: (Kind) => Kind.use(async (runner) => idleFootprint(await superviseSleepers(runner, 20))),
  rows: [
    amountRow('Supervision memory (PSS), 20 running', ({ mb }) => mb, ' MB'),
    amountRow('Idle CPU, 20 running', ({ cpu }) => cpu, '%', 1),
  ],
};

export const separate = {
  run: (Kind) =>
    Kind.prototype.setCap &&
    Kind.use(async (runner) => {
      await runner.setCap(CAP);
      runner.setTask(stamp('started'), 'exec sleep 600');
      for (let count = 0; count < SEPARATE_COMMANDS; count++) await runner.start();
      return idleFootprint(await settledSupervision(runner, CAP));
    }),
  rows: [
    amountRow('60 separate `fork` commands, cap 4: supervision memory', ({ mb }) => mb, ' MB'),
    amountRow('The same: idle CPU', ({ cpu }) => cpu, '%', 1),
  ],
};

export const queue = {
  isForksOnly: true,
  run: () =>
    Forks.use(async (runner) => {
      await runner.setCap(CAP);
      runner.setTask(stamp('started'), 'exec sleep 600');
      await runner.startBatch(10_000);
      return idleFootprint(await settledSupervision(runner, CAP));
    }),
  rows: [amountRow('Idle CPU with 10,000 tasks queued', ({ cpu }) => cpu, '%', 1)],
};

export const crowd = {
  isForksOnly: true,
  run: () => Forks.use(async (runner) => pssMb(await superviseSleepers(runner, 200))),
  rows: [amountRow('Supervision memory (PSS), 200 running', (mb) => mb, ' MB')],
};

export const stream = {
  isForksOnly: true,
  run: () => Forks.use(peakWhileStreaming),
  rows: [amountRow("The supervisor's peak RSS, a 1 GB stream", (mb) => mb, ' MB')],
};

async function superviseSleepers(runner, count) {
  runner.setTask(stamp('started'), 'exec sleep 600');
  await runner.startBatch(count);
  return settledSupervision(runner, count);
}

async function settledSupervision(runner, running) {
  await runner.stamped('started', running);
  await sleep(SETTLE_MS);
  const processes = await runner.supervision();
  assert.ok(pssMb(processes) > 0, 'None of its processes could be read.');
  return processes;
}

async function idleFootprint(processes) {
  const before = cpuSeconds(processes);
  const seconds = (await elapsedMs(() => sleep(IDLE_MS))) / 1000;
  return { cpu: (100 * (cpuSeconds(processes) - before)) / seconds, mb: pssMb(processes) };
}

async function peakWhileStreaming(runner) {
  const result = { type: 'tool_result', tool_use_id: 'a', content: 'x'.repeat(STREAM_LINE_BYTES) };
  const line = JSON.stringify({ type: 'user', message: { role: 'user', content: [result] } });
  runner.setTask(stamp('started'), `yes '${line}' | head -n ${STREAM_LINES}`);
  const job = await runner.start();
  await runner.stamped('started');
  const supervisor = runner.supervisor();

  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, peakRssMb(supervisor));
  }, 10);
  await runner.wait(job).finally(() => clearInterval(watch));
  assert.ok(peak > 0, 'The supervisor was not found.');
  return peak;
}
