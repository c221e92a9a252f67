import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { bash, createProject, filler } from '../support/project.ts';

const MODULE_TOKENS = 12_000;
const FILES = {
  'README.md': '# Shop\n',
  'src/a/main.ts': `// a\n${filler(MODULE_TOKENS)}\n`,
  'src/b/main.ts': `// b\n${filler(MODULE_TOKENS)}\n`,
};
const TASKS = [
  { name: 'a1', module: 'a' },
  { name: 'a2', module: 'a' },
  { name: 'b1', module: 'b' },
];
const CONTEXT = ['--tasks', '-', '--prompt', 'Do {name}.', '--context', 'src/{module}/*.{ts,js}'];

function forkTasks(project, tasks, ...flags) {
  return project.exits(0, ['fork', 'api', ...CONTEXT, ...flags], { input: JSON.stringify(tasks) });
}

/** How many modules the task's first request read from the cache, and how many it had to send. */
function modulesOf({ world }, name) {
  const charge = world.charges.find(({ prompt }) => prompt.includes(`Do ${name}.`));
  const trained = world.charges[0];
  const base = trained.readTokens + trained.writtenTokens + trained.inputTokens;
  const tokens = [charge.readTokens - base, charge.writtenTokens + charge.inputTokens];
  return tokens.map((count) => Math.abs(Math.round(count / MODULE_TOKENS)));
}

for (const driver of ['claude', 'codex']) {
  test(`${driver}: tasks share a layer, on a base that is still training`, async (t) => {
    const project = await createProject(t, FILES);
    await project.ok('train', 'api', '--driver', driver, '--files', 'README.md');
    const { results, warnings } = await forkTasks(project, TASKS, '--wait');
    assert.equal(warnings, undefined);
    assert.deepEqual(results.map(({ name }) => name).sort(), ['a1', 'a2', 'b1']);
    assert.deepEqual(modulesOf(project, 'a1'), [1, 0]);
    assert.deepEqual(modulesOf(project, 'a2'), [1, 0]);
    assert.deepEqual(modulesOf(project, 'b1'), [0, 1]);
    assert.equal((await project.show('a1')).base, 'api');
    const usage = await project.ok('usage');
    assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);

    const later = await forkTasks(project, [...TASKS, { name: 'a3', module: 'a' }], '--dry-run');
    assert.deepEqual(
      later.layers.map(({ tasks, exists }) => [tasks, exists]),
      [[1, true]],
    );
    assert.ok(later.base_usd_per_turn > 0);
    const globs = ['--context', 'README.md', '--context', 'src/{name}', '--attempts', '1'];
    const single = await project.ok('fork', 'api', 'b', ...globs, '--prompt', 'Go.', '--dry-run');
    assert.equal(single.tasks[0].own_files, 1);
    assert.deepEqual((await project.ok('expire', 'api')).bases, ['api', later.layers[0].name]);
  });
}

test('the files of a layer that fails go in with each brief', async (t) => {
  const project = await createProject(t, FILES);
  await project.ok('train', 'api', '--files', 'README.md', '--wait');
  const input = JSON.stringify([...TASKS, { name: 'c1', module: 'c' }]);
  const { message } = await project.refuses('no_match', ['fork', 'api', ...CONTEXT], { input });
  assert.match(message, /src\/c\//);

  const error = { status: 400, type: 'invalid_request_error', message: 'No.' };
  project.world.script = ({ prompt }) => (prompt.includes('"Ready."') ? { error } : undefined);
  await forkTasks(project, TASKS.slice(0, 2), '--wait');
  assert.ok(project.world.charges.some(({ status }) => status === 400));
  assert.deepEqual(modulesOf(project, 'a1'), [0, 1]);
  assert.deepEqual(modulesOf(project, 'a2'), [0, 1]);
  await project.ok('wait', '--all');
});

test('a stale base says so, and a rebase sends only what concerns it', async (t) => {
  const source = (name, value) => `export const ${name}WithALongName = compute(${value});\n`;
  const sources = (value, ...paths) =>
    Object.fromEntries(paths.map((path) => [path, source(path.replace(/\W/g, ''), value)]));
  const project = await createProject(
    t,
    sources(1, 'src/packed.ts', 'src/same.ts', 'lib/read.ts', 'unread.ts'),
  );
  writeFileSync(join(project.repo, 'src/same.ts'), 'An edit that the base sees.\n');
  const reading = scripted({ tools: [bash('cat lib/*.ts'), bash('ls')] });
  await project.ok('train', 'api', '--files', 'src/**', '--prompt', reading, '--wait');
  const staleFor = async (name, ...flags) => {
    const { warnings } = await project.ok(
      'fork',
      'api',
      name,
      '--prompt',
      'Go.',
      '--wait',
      ...flags,
    );
    const frame = readFileSync(project.jobFile(`${name}.1`, 'prompt.md'), 'utf8');
    return {
      listed: frame.match(/(?<=^- )\S+\.ts$/gm) ?? [],
      warned: /is stale/.test(warnings ?? ''),
    };
  };
  assert.deepEqual(await staleFor('fresh'), { listed: [], warned: false });

  project.commit(sources(2, 'src/packed.ts', 'src/new.ts', 'lib/read.ts', 'unread.ts'));
  const listed = ['lib/read.ts', 'src/packed.ts'];
  assert.deepEqual(await staleFor('stale', '--worktree'), { listed, warned: true });

  const { results } = await project.ok('train', 'api', '--ensure', '--wait');
  const sent = readFileSync(project.jobFile(results[0].job, 'pack.md'), 'utf8');
  assert.deepEqual(sent.match(/(?<= path=").*(?=")/g), [
    'lib/read.ts',
    'src/new.ts',
    'src/packed.ts',
  ]);
  assert.deepEqual(await staleFor('rebased'), { listed: [], warned: false });

  const spent = project.world.billedUsd();
  await project.ok('train', 'api', '--ensure', '--wait');
  assert.equal(project.world.billedUsd(), spent);
});

test('a task that is redone after a retraining reads the new base, and keeps its files', async (t) => {
  const project = await createProject(t, FILES);
  await project.ok('train', 'api', '--files', 'README.md', '--wait');
  const input = JSON.stringify(TASKS.slice(0, 2));
  await project.forks(['fork', 'api', ...CONTEXT, '--check', 'false', '--wait'], { input });
  const { results } = await project.ok('train', 'api', '--retrain', '--wait');
  project.world.charges.splice(1);

  await project.ok('redo', 'a1', '--check', 'true', '--wait');
  assert.equal(project.record('a1.2', 'start').base ?? 'api', results[0].name);
  assert.deepEqual(modulesOf(project, 'a1'), [0, 1]);
});
