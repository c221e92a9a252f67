import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import { forksLine } from '../support/terminal.ts';

test('off a terminal', async (t) => {
  const project = await standInProject(t);

  async function onlyReply(code, args, options) {
    const outcome = await project.forks(args, options);
    assert.match(outcome.stdout, /^\{.*\}\n$/, args.join(' '));
    assert.deepEqual([outcome.code, outcome.reply.ok, outcome.stderr], [code, code === 0, '']);
    return outcome.reply;
  }

  await t.test('help and version are one JSON object each', async () => {
    const env = { FORCE_COLOR: '1' };
    const [bare, flag, verb, version] = await Promise.all(
      [[], ['fork', '--help'], ['help', 'fork'], ['--version']].map((args) =>
        onlyReply(0, args, { env }),
      ),
    );
    assert.match(bare.help, /^Every day:\n {2}train BASE /m);
    assert.match(flag.help, /^Usage: forks fork /);
    assert.equal(verb.help, flag.help);
    assert.match(version.version, /^\d+\.\d+\.\d+/);
  });

  await t.test('so is every mistake', async () => {
    const mistakes = [
      [['lsit'], /no command "lsit".*Did you mean list/],
      [['help', 'constructor'], /no command "constructor"/],
      [['--bogus'], /has no flag --bogus/],
      [['list', '--constructor'], /has no flag --constructor/],
      [['list', '--format', 'csv'], /give json, text\./],
      [['wait', '--timeout-s', '0x10'], /--timeout-s cannot be "0x10"/],
      [['wait', '--timeout-s', ''], /--timeout-s cannot be ""/],
      [['wait', '--timeout-s', '-1'], /--timeout-s cannot be -1/],
      [['wait', '--timeout-s', '1e999'], /too large/],
      [['completion', 'fish'], /give bash or zsh/],
    ];
    for (const [args, expected] of mistakes) {
      const { error } = await onlyReply(2, args);
      assert.equal(error.code, 'bad_usage');
      assert.match(`${error.message} ${error.hint}`, expected);
    }
  });

  await t.test('so is a deleted working folder', { skip: process.platform === 'win32' }, () => {
    const cwd = join(project.root, 'gone');
    mkdirSync(cwd);
    const line = `rmdir "$PWD" && exec ${forksLine('list')}`;
    const { status, stdout } = spawnSync('sh', ['-c', line], { cwd, env: project.env });
    assert.deepEqual([status, JSON.parse(stdout).error.code], [2, 'cwd_missing']);
  });

  await t.test('so is an internal error that is thrown outside the command', async () => {
    const preload = join(project.root, 'fault.cjs');
    for (const fault of ['throw new Error("fault")', 'Promise.reject(new Error("fault"))']) {
      writeFileSync(preload, `setImmediate(() => { ${fault} });`);
      const options = { env: { NODE_OPTIONS: `--require ${preload}` } };
      const { child, done } = project.start(['list', '--watch'], options);
      t.after(() => child.kill());
      const { code, stdout, stderr } = await done;
      const { error } = JSON.parse(stdout.trimEnd().split('\n').at(-1));
      assert.deepEqual([code, error.code, error.message, stderr], [2, 'internal', 'fault', '']);
    }
  });

  await t.test('a prompt that equals --help is a prompt', async () => {
    await project.ok('fork', 'api', 'dash', '--prompt', '--help', '--wait');
    assert.equal(readFileSync(project.jobFile('dash.1', 'brief.md'), 'utf8'), '--help');
  });

  await t.test('a closed stdout is no crash, ends a stream, and loses no result', async () => {
    await project.ok('fork', 'api', 'unread', '--prompt', 'Go.');
    for (const args of [['wait'], ['list', '--watch']]) {
      const { child, done } = project.start(args);
      child.stdout.destroy();
      const { code, stderr } = await done;
      assert.deepEqual([code, stderr], [0, '']);
    }
    const { results } = await project.ok('wait');
    assert.deepEqual(
      results.map(({ job }) => job),
      ['unread.1'],
    );
  });

  await t.test(
    'a reply that a full disk refuses is an error',
    { skip: !existsSync('/dev/full') },
    () => {
      for (const format of ['json', 'text', 'csv']) {
        const line = `${forksLine('usage', '--format', format)} > /dev/full`;
        const options = { cwd: project.repo, env: project.env, encoding: 'utf8' };
        const { status, stderr } = spawnSync('sh', ['-c', line], options);
        assert.deepEqual([status, /could not be written/.test(stderr)], [2, true], format);
      }
    },
  );

  await t.test('--format text has no colour, and its errors go to stderr', async () => {
    await project.ok('fork', 'api', 'plain', '--prompt', 'Go.', '--wait');
    const listed = await project.forks(['list', '--format', 'text']);
    assert.match(listed.stdout, /^plain\.1 +✓ ok +hit +\$0\.0100 +done$/m);
    const refused = await project.forks(['show', 'nothing', '--format=text']);
    assert.deepEqual([refused.code, refused.stdout], [2, '']);
    assert.match(refused.stderr, /^error: There is no base or fork named nothing/);
  });
});
