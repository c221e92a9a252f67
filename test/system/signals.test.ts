import assert from 'node:assert/strict';
import { ChildProcess, execFileSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { test } from 'node:test';
import { Keeper } from '../../supervisor/keeper.ts';
import { macPower } from '../../system/processes/portable.ts';
import { askProgram, capture } from '../../system/programs/capture.ts';
import {
  IS_INSIDE_NAMESPACE,
  NEEDS_NAMESPACE,
  passesInNamespace,
} from '../support/pid-namespace.ts';
import { ROOT } from '../support/project.ts';

/** Each way to send a signal, and the only places that may use it. */
const WAYS = [
  // The check of identity, and signal 0, which only asks whether a pid is in use.
  [/\.kill\b(?!\.)|\b_kill\b|\['kill'\]/g, ['processes/platform.ts', 'processes/posix.ts']],
  [/\{[^{}]*\bkill\b[^{}]*\} (= process|from 'node:process')/g, []],
  [/['"`](tree-kill|taskkill|pkill|killall)\b/g, ['processes/windows-kills.ts']],
  [/\.Terminate(Process|JobObject)\(/g, ['processes/windows-kills.ts']],
];
/** With these, Node signals a child by itself. */
const SPAWN_OPTIONS = /\b(timeout|killSignal)\s*[:,}]|\b(spawn|fork|exec\w*)\([^;]*\bsignal\b/g;

if (IS_INSIDE_NAMESPACE) {
  execFileSync('prlimit', [`--pid=${process.pid}`, '--nofile=256']);

  test('a keeper that could not start gets no signal', (t) =>
    assertNoSignal(t, () => new Keeper([], ROOT, {}).dismiss()));

  test('a caffeinate that could not start gets no signal', (t) =>
    assertNoSignal(t, () => macPower.preventSleep()()));

  test('a program that could not start has given no answer', async () => {
    const program = { file: '/bin/sh', args: ['-c', ':'] };
    const options = { cwd: '/', env: {}, timeoutS: 60 };
    const refusal = { code: 'out_of_resources', message: /too many open files/ };
    await assert.rejects(
      withoutDescriptors(() => capture(program, options)),
      refusal,
    );
    assert.throws(() => withoutDescriptors(() => askProgram(program, options)), refusal);
  });
} else {
  test('with no descriptor left', { skip: NEEDS_NAMESPACE }, () =>
    passesInNamespace(import.meta.url, 3),
  );

  test('only the functions that check identity send signals', () => {
    const sources = shippedSources();
    for (const [pattern, allowed] of WAYS) {
      const inSystem = allowed.map((path) => `system/${path}`);
      assert.deepEqual(placesOf(pattern, sources), inSystem, String(pattern));
    }
  });

  test('Node is left to end only a child that we block on, whose pid cannot be reused', () => {
    const spawners = shippedSources().filter(({ code }) => code.includes('node:child_process'));
    // The `timeout` and `killSignal` of `askProgram`.
    assert.deepEqual(
      placesOf(SPAWN_OPTIONS, spawners),
      Array(2).fill('system/programs/capture.ts'),
    );
  });
}

/** Both ways to signal are replaced, so that the fault would harm nobody. */
async function assertNoSignal(t, startAndEnd) {
  const kills = [ChildProcess.prototype, process].map((sender) =>
    t.mock.method(sender, 'kill', () => false),
  );
  await withoutDescriptors(startAndEnd);
  assert.deepEqual(
    kills.map(({ mock }) => mock.callCount()),
    [0, 0],
  );
}

function withoutDescriptors(work) {
  const held = [];
  assert.throws(() => {
    for (;;) held.push(openSync('/dev/null', 'r'));
  }, /EMFILE/);
  try {
    return work();
  } finally {
    for (const descriptor of held) closeSync(descriptor);
  }
}

/** Without their comments. */
function shippedSources() {
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const within = (entry) =>
    statSync(join(ROOT, entry)).isDirectory()
      ? readdirSync(join(ROOT, entry), { recursive: true }).map((file) => join(entry, file))
      : [entry];
  return files
    .flatMap(within)
    .filter((path) => /\.(ts|[cm]?js)$/.test(path))
    .sort()
    .map((path) => ({
      path: path.replaceAll(sep, '/'),
      code: readFileSync(join(ROOT, path), 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, ''),
    }));
}

/** A path for each match. */
function placesOf(pattern, sources) {
  return sources.flatMap(({ path, code }) => [...code.matchAll(pattern)].map(() => path));
}
