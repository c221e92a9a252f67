import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { gated, killAndAwait, untilResponding } from '../support/jobs.ts';
import { bash, standInProject, trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';

test('steering the real agent', async (t) => {
  const project = await trainedProject(t);
  const { repo } = project;

  await t.test('--interrupt stops the turn first, and logs follows it all', async () => {
    const prompt = scripted({ text: 'Sleeping.', tools: [bash('touch asleep && sleep 600')] });
    await project.ok('fork', 'api', 'stopped', '--prompt', prompt, '--allowed-tools', 'Bash');
    const follower = project.start(['logs', 'stopped', '--follow']);
    await until(
      () => existsSync(join(repo, 'asleep')) && follower.output.stdout.includes('Sleeping.'),
    );
    const early = await project.ok('logs', 'stopped');
    assert.deepEqual(
      early.entries.map(({ type }) => type),
      ['message', 'tool_call'],
    );

    await project.ok('send', 'stopped', '--interrupt', '--prompt', scripted({ text: 'Awake.' }));
    assert.equal((await project.ok('wait', 'stopped')).results[0].answer, 'Awake.');
    const rest = await project.ok('logs', 'stopped', '--cursor', String(early.cursor));
    assert.deepEqual(
      [rest.entries[0].type, rest.entries.at(-1).text, rest.next],
      ['tool_result', 'Awake.', null],
    );
    const streamed = (await follower.done).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(streamed.slice(0, -1), [...early.entries, ...rest.entries]);
  });

  await t.test('a message that the agent never read is reported', async () => {
    await project.ok('fork', 'api', 'deaf', '--prompt', gated('never'));
    await untilResponding(project, 'deaf.1');
    await project.ok('send', 'deaf', '--prompt', 'Hello?');
    assert.match(
      (await project.ok('kill', 'deaf')).jobs[0].warnings[0],
      /before the agent read 1 message/,
    );
  });

  await t.test('--ask waits for one answer to each request, and that is no stall', async () => {
    const prompt = scripted({ tools: [bash('touch yes')] }, { tools: [bash('touch no')] });
    await project.ok('fork', 'api', 'asker', '--prompt', prompt, '--ask', '--stall-after-s', '5');
    const asked = await project.exits(3, ['wait', 'asker']);
    const [{ kind, job, request, tool, input }] = asked.attention;
    assert.deepEqual(
      [kind, job, tool, input.command],
      ['approval', 'asker.1', 'Bash', 'touch yes'],
    );
    assert.equal(asked.next, `forks approve asker.1 ${request}`);
    const askedAtS = project.record(job, 'heartbeat').clocks.age_s;
    await until(() => project.record(job, 'heartbeat').clocks.age_s > askedAtS + 6);

    await project.ok('approve', job, request);
    await project.refuses('no_such_request', ['approve', job, request, '--deny']);
    const [second] = (await project.exits(3, ['wait', 'asker'])).attention;
    await project.ok('approve', job, second.request, '--deny');
    const [result] = (await project.ok('wait', 'asker')).results;
    assert.deepEqual([result.denials, result.cache.verdict], [1, 'hit']);
    assert.deepEqual([existsSync(join(repo, 'yes')), existsSync(join(repo, 'no'))], [true, false]);
  });

  await t.test('what a job was asking when its supervisor died shows in denials', async () => {
    await project.ok(
      'fork',
      'api',
      'left',
      '--prompt',
      scripted({ tools: [bash('touch left')] }),
      '--ask',
    );
    await project.exits(3, ['wait', 'left']);
    await killAndAwait(project.ownerPid('left.1'));
    await project.forks(['wait', 'left']);
    await project.forks(['wait', 'left']);
    assert.deepEqual(
      (await project.show('left')).denials.map(({ input }) => input.command),
      ['touch left'],
    );
  });
});

test('a message sent during the last turn is still answered, and booked', async (t) => {
  const project = await trainedProject(t);
  const { world } = project;
  await project.ok('fork', 'api', 'told', '--prompt', gated('told', 'first'));
  await untilResponding(project, 'told.1');
  assert.ok((await project.ok('send', 'told', '--prompt', scripted({ text: 'second' }))).delivered);
  world.openGate('told');
  const [job] = (await project.ok('wait', 'told')).results;
  assert.deepEqual([job.answer, job.warnings], ['second', undefined]);
  assert.equal(world.charges.filter(({ prompt }) => prompt.includes('second')).length, 1);
  assert.ok(Math.abs((await project.ok('usage')).total_usd - world.billedUsd()) < 1e-6);
  await project.refuses('not_running', ['send', 'told', '--prompt', 'Too late.']);
});

test('--on-done', async (t) => {
  const project = await standInProject(t);
  const inRepo = (name) => join(project.repo, name);
  const received = (name) =>
    until(() => existsSync(inRepo(name)) && JSON.parse(readFileSync(inRepo(name), 'utf8')));
  const save = (name) => `cat > ${name}.part && mv ${name}.part ${name}`;

  await t.test('gets the job on standard input, and turns the orphan rule off', async () => {
    const launched = await project.ok(
      'fork',
      'api',
      'a',
      '--prompt',
      '$(touch x)',
      '--on-done',
      save('a'),
    );
    assert.equal(launched.orphan_after_s, null);
    const job = await received('a');
    assert.deepEqual([job.job, job.status, job.answer, job.cost_usd], ['a.1', 'ok', 'done', 0.01]);
  });

  await t.test("is retried, reported, and survives its supervisor's death", async () => {
    await project.ok(
      'fork',
      'api',
      'b',
      '--prompt',
      'Go.',
      '--on-done',
      `cat ready && ${save('b')}`,
    );
    const [item] = await until(async () => {
      const { attention } = await project.ok('list');
      return attention.length > 0 && attention;
    });
    assert.deepEqual([item.kind, item.job], ['on_done', 'b.1']);
    assert.match(item.message, /No such file/);
    await killAndAwait(project.ownerPid('b.1'));
    writeFileSync(inRepo('ready'), '');
    await project.ok('list');
    assert.equal((await received('b')).job, 'b.1');
    await until(async () => (await project.ok('list')).attention.length === 0);
  });
});
