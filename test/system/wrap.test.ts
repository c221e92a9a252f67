// The sh wrapper and its stand-in for Windows keep one contract. The stand-in runs anywhere.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { platform as native } from '../../system/processes/current.ts';
import { windows } from '../../system/processes/windows.ts';

const NEEDS_POSIX = !native.hasSignals && 'it needs signals and sh';
const node = (script, ...args) => ({ file: process.execPath, args: ['-e', script, '--', ...args] });

for (const platform of new Set([native, windows])) {
  test(`the ${platform.name} wrapper`, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "forks it's $wrapped-"));
    t.after(() => rmSync(folder, { recursive: true, force: true }));

    /** Returns what the wrapper left in its files. */
    async function run(name, program, input = '\n') {
      const stem = join(folder, name);
      const { file, args } = platform.wrap(program, stem, '12345');
      const wrapper = spawn(file, args, { stdio: ['pipe', 'ignore', 'ignore'] });
      wrapper.stdin.on('error', () => {}).end(input);
      await once(wrapper, 'exit');
      return (kind) =>
        existsSync(`${stem}.${kind}`) ? readFileSync(`${stem}.${kind}`, 'utf8') : null;
    }

    await t.test('passes on arguments and input, and records all that comes of them', async () => {
      const echo = `console.error(JSON.stringify([process.pid, ...process.argv.slice(1)]));
        process.stdin.pipe(process.stdout); process.exitCode = 3`;
      const args = ['', 'a "b" $HOME %PATH% *', '-x\\'];
      const input = `\n${'é'.repeat(200_000)}`;
      const file = await run('echo', node(echo, ...args), `\n${input}`);
      assert.ok(file('out') === input);
      assert.deepEqual(JSON.parse(file('err')), [Number(file('pid')), ...args]);
      assert.equal(file('exit'), '3\n');
    });

    await t.test('runs nothing if its input ends before the first line', async () => {
      const file = await run('unsent', node(''), '');
      assert.deepEqual([file('pid'), file('exit')], [null, null]);
    });

    await t.test('records a program that cannot start', async () => {
      writeFileSync(join(folder, 'file'), '');
      // Node reports the first with an event, and throws for the second.
      for (const [name, path] of [
        ['missing', 'nowhere'],
        ['in-file', 'file/nowhere'],
      ]) {
        const file = await run(name, { file: join(folder, path), args: [] });
        assert.match(file('exit'), /^12[67]\n$/);
        assert.match(file('err'), /nowhere/);
      }
    });

    await t.test('records a signal as a shell would', { skip: NEEDS_POSIX }, async () => {
      const file = await run('killed', { file: 'sh', args: ['-c', 'kill -9 $$'] });
      assert.equal(file('exit'), '137\n');
    });

    await t.test(
      'runs a command line, and waits for no straggler',
      { skip: NEEDS_POSIX },
      async () => {
        const file = await run(
          'line',
          platform.shell('sleep 30 & echo $!; echo 2 >&2; echo 3; exit 4'),
        );
        const [straggler, ...lines] = file('out').trim().split('\n').map(Number);
        assert.ok(native.inspect(straggler));
        process.kill(straggler);
        assert.deepEqual([...lines, file('exit')], [2, 3, '4\n']);
      },
    );

    if (platform !== windows) return;
    await t.test('stays with its program when the output cannot be written', async () => {
      mkdirSync(join(folder, 'blocked.out'));
      const file = await run('blocked', node('console.log(1)'));
      assert.equal(file('exit'), '0\n');
    });
  });
}
