import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { createProject, filler, write } from '../support/project.ts';
import { inWorktree } from '../support/worktrees.ts';

for (const driver of ['claude', 'codex']) {
  test(`${driver}: a review reads the base from the cache, and the worktree, and changes nothing`, async (t) => {
    const project = await createProject(t);
    const train = ['--driver', driver, '--prompt', filler(30_000, driver), '--wait'];
    await project.ok('train', 'api', ...train);
    const review = scripted(
      { shell: 'cat work.txt' },
      { shell: 'touch meddled' },
      { text: '{"approve": true, "reason": "Fine."}' },
    );
    const task = ['--prompt', scripted({ text: 'Done.' }), '--setup', 'echo owl > work.txt'];
    await project.ok('fork', 'api', 'a', '--worktree', ...task, '--review', review, '--wait');

    const job = await project.show('a');
    assert.deepEqual([job.job, job.cache.verdict, job.review.approve], ['a.2', 'hit', true]);
    const read = project.world.charges.flatMap(({ toolResults }) => toolResults);
    assert.ok(read.some((text) => text.includes('owl')));
    assert.ok(!existsSync(inWorktree(project, 'a', 'meddled')));
    const { total_usd: booked } = await project.ok('usage');
    assert.ok(Math.abs(booked / project.world.billedUsd() - 1) < 0.001);
  });

  test(`${driver}: under --json-schema a fork gives up in its note, and --review is refused`, async (t) => {
    const project = await createProject(t);
    const schema = join(project.env.HOME, 'schema.json');
    const properties = { findings: { type: 'array', items: { type: 'string' } } };
    writeFileSync(schema, JSON.stringify({ type: 'object', properties, required: ['findings'] }));
    const isClaude = driver === 'claude';
    const answer = isClaude
      ? { tools: [{ name: 'StructuredOutput', input: { findings: [] } }] }
      : { text: '{"findings":[]}' };
    const train = ['--driver', driver, '--json-schema', schema, '--prompt', scripted(answer)];
    await project.ok('train', 'api', ...train, '--wait');

    const note = join(project.runDir, 'notes/a.md');
    const text = 'BLOCKED: no access';
    const noting = isClaude ? { tools: [write(note, text)] } : { shell: `echo ${text} > ${note}` };
    const fork = ['fork', 'api', 'a', '--prompt', scripted(noting, answer), '--wait'];
    await project.refuses('unsupported', [...fork, '--review', 'Anything.']);
    const [result] = (await project.exits(4, fork)).results;
    assert.deepEqual([result.reason, result.reason_detail], ['blocked', 'no access']);
  });
}
