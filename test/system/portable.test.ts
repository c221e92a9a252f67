import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { livenessCheck } from '../../system/processes/liveness.ts';
import { parsePsTable, portable } from '../../system/processes/portable.ts';

const NEEDS_PS = process.platform === 'win32' && 'it needs ps';

/** Written to the format of macOS's ps, not captured from it. */
const MACOS_TABLE = `    1     0     1 Ss    12:03.51 Mon Mar  2 08:00:01 2026     launchd         
  812     1   812 S    754:10.07 Mon Mar  2 08:01:12 2026     Google Chrome He
40021 40007 40021 T+     0:00.02 Thu Mar 12 23:59:59 2026     sleep           
40022 40007 40021 Z      0:00.00 Thu Mar 12 23:59:59 2026     node            
40023 40007 40023 UN     0:01.50 Fri Mar 13 00:00:00 2026     cp              
`;

test("macOS's table is read, without its zombies", () => {
  const table = parsePsTable(MACOS_TABLE);
  assert.deepEqual(table[1], {
    pid: 812,
    started: Date.UTC(2026, 2, 2, 8, 1, 12) / 1000,
    ppid: 1,
    group: 812,
    name: 'Google Chrome He',
    cpuSeconds: 754 * 60 + 10.07,
    isFrozen: false,
    isStopped: false,
  });
  assert.deepEqual(
    table.map(({ pid, isFrozen }) => [pid, isFrozen]),
    [
      [1, false],
      [812, false],
      [40021, true],
      [40023, true],
    ],
  );
});

test("days of processor time, as Linux's ps prints them, are read", () => {
  const [info] = parsePsTable('7 1 7 Rl 2-03:04:05 Mon Mar  2 08:00:01 2026 node\n');
  assert.equal(info.cpuSeconds, 2 * 86_400 + 3 * 3600 + 4 * 60 + 5);
});

test('a tag counts in the environment, not among the arguments', { skip: NEEDS_PS }, async (t) => {
  const tag = String(process.pid);
  const carrier = await startIdle(t, [], { FORKS_JOB_TAG: tag });
  const searcher = await startIdle(t, [`FORKS_JOB_TAG=${tag}`]);
  const both = [carrier, searcher].map(({ pid }) => portable.inspect(pid));
  assert.deepEqual(await portable.tagged(both, tag), [both[0]]);
});

test('a ps that fails is an error, never an exit', { skip: NEEDS_PS }, () => {
  assert.throws(() => portable.inspect(-5), { code: 'processes_unreadable' });
});

test('a costly look is repeated only when its trust runs out', async (t) => {
  const child = await startIdle(t);
  const identity = { pid: child.pid, started: 100 };
  let [now, looks, holder] = [0, 0, identity];
  function inspect() {
    looks++;
    return holder;
  }
  const isAlive = livenessCheck({ inspect, trustAliveMs: 5000 }, () => now);

  for (; now < 60_000; now += 200) assert.ok(isAlive(identity));
  assert.equal(looks, 12);

  holder = { pid: child.pid, started: 200 };
  for (; now < 120_000; now += 200) assert.ok(!isAlive(identity), 'the pid has been reused');
  assert.equal(looks, 13);

  assert.ok(isAlive(holder));
  child.kill();
  await once(child, 'exit');
  assert.ok(!isAlive(holder), 'an exit shows at once');
  assert.equal(looks, 14);
});

async function startIdle(t, args = [], env = {}) {
  const child = spawn(process.execPath, ['-e', 'console.log(); process.stdin.resume()', ...args], {
    env,
  });
  t.after(() => child.kill());
  await once(child.stdout, 'data');
  return child;
}
