// Input that is large or odd gets its answer quickly, whether that is a task or a refusal.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FORKS, standInProject } from '../../support/project.ts';

const CPU_LIMIT_S = 4;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test('large lists, under a limit on CPU time', async (t) => {
  const project = await standInProject(t);
  const limited = (...flags) => {
    const command = [process.execPath, FORKS, 'fork', 'api', '--dry-run', ...flags];
    const script = `ulimit -t ${CPU_LIMIT_S}; exec "$@"`;
    const options = { cwd: project.repo, env: project.env, encoding: 'utf8' };
    const { stdout, signal } = spawnSync('sh', ['-c', script, 'sh', ...command], options);
    assert.equal(signal, null, 'it ran into the limit');
    return JSON.parse(stdout);
  };
  const saved = (file, text) => {
    writeFileSync(join(project.root, file), text);
    return join(project.root, file);
  };

  for (const blank of [',', '', ',,,,,,,,', '"",""', ' , ']) {
    await t.test(`one task and a sheet full of ${JSON.stringify(blank)} is one task`, () => {
      const text = `name,prompt\r\na,Go.\r\n${`${blank}\r\n`.repeat(1_048_574)}`;
      assert.deepEqual(limited('--tasks', saved('t.csv', text)).tasks, [
        { name: 'a', prompt: 'Go.' },
      ]);
    });
  }

  await t.test('a row below a million blank ones keeps its line number', () => {
    const text = `name,prompt\na,Go.\n${',,\n'.repeat(1_000_000)}b c,Go.\n`;
    assert.match(limited('--tasks', saved('t.csv', text)).error.message, /line 1000003:/);
  });

  const refused = {
    'a map of 50,000 keys': ['t.yaml', times(50_000, (n) => `key${n}: some value`).join('\n')],
    '300,000 tasks in flow YAML': ['t.yaml', `[${times(300_000, (n) => `{prompt: t${n}}`)}]`],
    '300,000 YAML documents': ['t.yaml', times(300_000, (n) => `---\nprompt: t${n}\n`).join('')],
    'YAML nested 100,000 deep': ['t.yaml', '['.repeat(100_000)],
    'an object of 500,000 keys': ['t.json', `{${times(500_000, (n) => `"key${n}":"value"`)}}`],
  };
  for (const [what, [file, text]] of Object.entries(refused)) {
    await t.test(`${what} is refused`, () => {
      assert.equal(limited('--tasks', saved(file, text)).error.code, 'bad_tasks');
    });
  }

  await t.test('so is such a map in the front matter of a brief', () => {
    mkdirSync(join(project.root, 'briefs'));
    saved('briefs/a.md', `---\n${refused['a map of 50,000 keys'][1]}\n---\nGo.`);
    assert.equal(limited('--tasks', join(project.root, 'briefs')).error.code, 'bad_tasks');
  });

  await t.test('attempts count towards the size of all briefs', () => {
    const brief = saved('brief.md', 'word '.repeat(100_000));
    const { error } = limited('--brief', brief, '--attempts', '10000', '--read-only');
    assert.match(error.message, /more than 100 MB/);
  });
});
