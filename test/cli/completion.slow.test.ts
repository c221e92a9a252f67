import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { contactStamp } from '../../registry/markers.ts';
import { Run } from '../../registry/run.ts';
import { FORKS, standInProject } from '../support/project.ts';
import { inTerminal, NEEDS_PTY } from '../support/terminal.ts';
import { until } from '../support/until.ts';

test('completion', async (t) => {
  const project = await standInProject(t);
  await project.ok('fork', 'api', 'Auth-review', '--prompt', 'Go.', '--wait');
  const lastCall = () => contactStamp(new Run(project.runDir));

  async function offered(...words) {
    const { stdout } = await project.forks(['__complete', ...words]);
    return stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split('\t')[0]);
  }

  await t.test('offers what fits the place, and is no orchestrator call', async () => {
    const before = lastCall();
    const cases = [
      [['help', 'wa'], ['wait']],
      [['fork', ''], ['api']],
      [['fork', 'api', ''], []],
      [['continue', ''], ['Auth-review']],
      [['kill', ''], []],
      [['wait', 'api', 'a'], ['Auth-review']],
      [
        ['train', 'new', '--from', ''],
        ['Auth-review', 'api'],
      ],
      [['show', '--run', 'other', ''], []],
      [['list', '--status', 'ok,f'], ['ok,failed']],
    ];
    for (const [words, expected] of cases)
      assert.deepEqual(await offered(...words), expected, words.join(' '));
    assert.deepEqual(lastCall(), before);
    await project.ok('list');
    assert.notDeepEqual(lastCall(), before, 'a real call would have shown');
  });

  const bin = join(project.root, 'bin');
  mkdirSync(bin);
  symlinkSync(FORKS, join(bin, 'forks'));
  writeFileSync(join(project.repo, 'task.md'), '');
  const env = { PATH: [bin, project.env.PATH].join(delimiter), PS1: 'ready> ' };

  for (const [shell, flag] of [
    ['bash', '--norc'],
    ['zsh', '-f'],
  ]) {
    const skip =
      NEEDS_PTY.skip || (spawnSync(shell, ['--version']).error && `${shell} is not installed`);
    await t.test(`works at a real ${shell} prompt`, { skip }, async () => {
      const terminal = inTerminal(t, project, `${shell} ${flag} -i`, { env, columns: 200 });
      const enter = async (keys, expected) => {
        terminal.type(`${keys}\n`);
        await until(() => terminal.raw.includes(expected));
        // Keys that come before the prompt would go to the terminal's own line editor.
        await until(() => terminal.raw.split(expected).at(-1).includes('ready> '));
      };
      await until(() => terminal.raw.includes('ready> '));
      await enter(
        `eval "$(forks completion ${shell})"; forks() { echo "got [$*]"; }; forks`,
        'got []',
      );
      await enter('forks cont\tAu\t--bri\tta\t', 'got [continue Auth-review --brief task.md]');
      await enter('forks usage --by=mo\t--format c\t', 'got [usage --by=model --format csv]');
      terminal.type('exit\n');
      await terminal.done;
    });
  }
});
