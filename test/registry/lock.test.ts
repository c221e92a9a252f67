import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { withLock } from '../../registry/lock.ts';
import { self } from '../../registry/owners.ts';
import { Run } from '../../registry/run.ts';
import { platform } from '../../system/processes/current.ts';
import { ROOT } from '../support/project.ts';
import { until } from '../support/until.ts';

const NEEDS_SIGNALS = !platform.hasSignals && 'it stops a process with a signal';

test('there are never two holders, though each dies holding the lock', async (t) => {
  const { run, start } = setUp(t);
  const lifetimes = Array.from({ length: 12 }, (_, index) => 20 + index * 4);
  const contenders = lifetimes.map((turns) => start('contend', String(turns)));
  const exits = contenders.map((child) => once(child, 'exit'));
  await Promise.all(contenders.map(({ stdout }) => once(stdout, 'data')));
  for (const { stdin } of contenders) stdin.end();
  await Promise.all(exits);

  const log = readFileSync(run.path('turns'), 'utf8');
  assert.equal(log.replace(/^enter (\d+)\nleave \1\n/gm, ''), '', 'turns overlapped');
  assert.equal(
    log.match(/enter/g).length,
    lifetimes.reduce((sum, turns) => sum + turns),
  );
  await withLock(run, () => assert.deepEqual(holders(run), [self()]));
  assert.deepEqual(claims(run), []);
});

test('a paused holder keeps the lock, and wakes unharmed', { skip: NEEDS_SIGNALS }, async (t) => {
  const { run, start } = setUp(t);
  const holder = start('pause');
  await once(holder.stdout, 'data');
  await until(() => platform.inspect(holder.pid).isFrozen);
  backdate(run.indexPath('lock', claims(run)[0]));

  await assert.rejects(
    withLock(run, () => assert.fail('a second holder'), 100),
    {
      code: 'lock_timeout',
      message: new RegExp(`Process ${holder.pid} holds`),
      hint: /paused/,
    },
  );
  const waiter = withLock(run, () => readFileSync(run.path('turns'), 'utf8'));
  const exit = once(holder, 'exit');
  await until(() => !holder.kill('SIGCONT'));
  assert.equal(await waiter, `woke ${holder.pid}\n`);
  assert.deepEqual(await exit, [0, null]);
});

test('claims from a reused pid or an earlier boot, and stray files, are cleared', async (t) => {
  const { run } = setUp(t);
  const { pid, started } = platform.inspect(process.ppid);
  const stale = [
    `${pid}_${started - 1}_${platform.scope()}`,
    `${pid}_${started}_old-1`,
    'stray.txt',
  ];
  for (const name of stale) writeFileSync(run.indexPath('lock', name), '');
  assert.deepEqual(await withLock(run, () => holders(run), 0), [self()]);
});

test('a holder in another pid namespace is trusted while its claim is fresh', async (t) => {
  const { run } = setUp(t);
  const claim = run.indexPath('lock', `2_1_${platform.scope()}0`);
  writeFileSync(claim, '');
  await assert.rejects(
    withLock(run, () => {}, 0),
    { code: 'lock_timeout' },
  );
  backdate(claim);
  assert.equal(await withLock(run, () => 'held', 0), 'held');
});

test('asking for the lock inside a section waits for that section', async (t) => {
  const { run } = setUp(t);
  const order = [];
  await withLock(run, () => {
    const inner = withLock(run, () => order.push('inner'));
    assert.deepEqual(holders(run), [self()]);
    order.push('outer');
    return inner;
  });
  assert.deepEqual(order, ['outer', 'inner']);
});

test('a section that throws releases the lock, and a deleted run is not revived', async (t) => {
  const { run } = setUp(t);
  await assert.rejects(
    withLock(run, () => assert.fail('broken')),
    /broken/,
  );
  assert.deepEqual(claims(run), []);
  rmSync(run.dir, { recursive: true });
  await assert.rejects(
    withLock(run, () => {}),
    { code: 'run_deleted' },
  );
  assert.equal(run.exists(), false);
});

function setUp(t) {
  const folder = mkdtempSync(join(tmpdir(), 'forks-lock-'));
  const run = new Run(join(folder, 'run'));
  run.create();
  const children = [];
  t.after(() => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  });

  const program = join(folder, 'contender.cjs');
  function start(...args) {
    if (children.length === 0) bundleContender(program);
    const stdio = ['pipe', 'pipe', 'inherit'];
    children.push(spawn(process.execPath, [program, run.dir, ...args], { stdio }));
    return children.at(-1);
  }
  return { run, start };
}

/** A dozen processes under tsx would take longer to start than the test takes to run. */
function bundleContender(outfile) {
  const entry = join(ROOT, 'test/support/lock-contender.ts');
  const define = { 'import.meta.url': JSON.stringify(import.meta.url) };
  buildSync({ entryPoints: [entry], outfile, bundle: true, platform: 'node', define });
}

function claims(run) {
  return readdirSync(run.indexPath('lock'));
}

function backdate(path) {
  utimesSync(path, 1000, 1000);
}

function holders(run) {
  return claims(run).map((claim) => claim.replace(/_[^_]*$/, ''));
}
