import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act, standInProject } from '../../support/project.ts';

test('lists from tools', async (t) => {
  const project = await standInProject(t);
  const fileOf = (job, file) => readFileSync(project.jobFile(job, file), 'utf8');
  const fork = (tasks, prompt) => ['fork', 'api', '--tasks', tasks, '--prompt', prompt];

  await t.test('[] is nothing to do, also with --wait and --dry-run', async () => {
    const empty = fork('[]', '{file}');
    assert.deepEqual((await project.ok(...empty)).jobs, []);
    assert.deepEqual((await project.ok(...empty, '--wait')).results, []);
    assert.deepEqual((await project.ok(...empty, '--dry-run')).tasks, []);
  });

  await t.test('a notebook goes into a base without its plots', async () => {
    const data = { 'image/png': 'iVBO'.repeat(500_000), 'text/plain': ['<Figure>'] };
    const cells = [{ cell_type: 'code', source: ['plot()'], outputs: [{ data }] }];
    writeFileSync(join(project.repo, 'a.ipynb'), JSON.stringify({ cells }));
    await project.ok('train', 'other', '--files', 'a.ipynb', '--prompt', 'Read.', '--wait');
    const pack = fileOf('other.1', 'pack.md');
    assert.match(pack, /plot\(\).*<Figure>/s);
    assert.ok(pack.length < 1000);
    const { warnings = [] } = await project.ok('fork', 'other', '--prompt', 'Go.', '--dry-run');
    assert.doesNotMatch(warnings.join(), /a\.ipynb/);
  });

  await t.test('redo takes a new prompt and base, and the list still knows its task', async () => {
    const failing = `Fix {file}. ${act('respond', { exit: 1 })}`;
    const list = [...fork('[{"name": "one", "file": "a.c"}]', failing), '--worktree'];
    await project.exits(4, [...list, '--wait']);
    await project.exits(2, ['redo', 'one', '--prompt', 'Mend {flie}.']);
    await project.ok('redo', 'one', '--prompt', 'Mend {file}.', '--base', 'other', '--wait');
    assert.equal(fileOf('one.2', 'brief.md'), 'Mend a.c.');
    assert.equal(project.record('one.2', 'spec').base, 'other');
    const { jobs, skipped } = await project.ok(...list);
    assert.deepEqual([jobs, skipped], [[], [{ job: 'one.2', name: 'one', status: 'ok' }]]);
    const edited = ['fork', 'other', ...list.slice(2).with(3, 'Mend {file}.')];
    assert.equal((await project.ok(...edited)).skipped.length, 1);
  });

  await t.test('a dry run estimates from like tasks that have finished', async () => {
    const prompt = 'Convert {line} to TypeScript, and keep its tests green.';
    const { results } = await project.ok(...fork('["a.js"]', prompt), '--wait');
    const like = await project.ok(...fork('["b.js", "c.js"]', prompt), '--dry-run');
    assert.match(like.estimate_note, /1 finished task/);
    assert.ok(like.estimate_usd >= 2 * results[0].cost_usd - 1e-4);
    const unlike = await project.ok(...fork('["b.js"]', 'Who wrote {line}?'), '--dry-run');
    assert.match(unlike.estimate_note, /^A floor/);
  });
});
