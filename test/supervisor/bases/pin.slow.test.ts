import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { claude } from '../../../drivers/claude/driver.ts';
import { scripted } from '../../../simulator/model/script.ts';
import { assertBookedAsBilled, chargesFor, runJob } from '../../drivers/support.ts';
import { ageBase } from '../../support/jobs.ts';
import { createProject, filler, trainedProject } from '../../support/project.ts';

const baseRecord = (project, name = 'api') =>
  JSON.parse(readFileSync(join(project.runDir, 'bases', `${name}.json`), 'utf8'));

/** Enough turns to put the base beyond the 20 blocks that the provider looks back. */
const longTask = (name) =>
  `${name} ${scripted(...Array(11).fill({ text: 'Next.', fillerTokens: 100, shell: 'pwd' }))}`;

test('a pinned base outlives the 5-minute turns of its forks', async (t) => {
  const project = await trainedProject(t, '--pin');
  const { world } = project;
  const { head } = baseRecord(project);

  const fork = await runJob(project, 'fork', 'api', 'long', '--prompt', longTask('Long.'));
  const charges = chargesFor(project, 'Long.');
  assert.deepEqual([fork.status, fork.cache.verdict, charges.length], ['ok', 'hit', 12]);
  assert.equal(fork.findings.session.granted_ttl_s, 300);
  assert.equal(fork.usage.input_tokens, 0, 'every turn is cached');
  assertBookedAsBilled(fork, charges);

  world.advanceClock(360);
  const later = await runJob(project, 'continue', 'long', '--prompt', 'Go on.');
  const lost = head.tokens - later.cache.read_tokens;
  assert.ok(lost >= 0 && lost < 500, `only the fork's own turns are written again: ${lost}`);

  ageBase(project, 3700);
  const revived = await runJob(project, 'fork', 'api', '--prompt', 'After an hour.');
  assert.equal(revived.cache.verdict, 'hit');

  // Under `open` too, the agent must add no breakpoints of its own.
  const { profile } = baseRecord(project);
  assert.equal(claude.interactive.env(profile).DISABLE_PROMPT_CACHING, '1');

  // Each layer adds a pin, until a request has room for no more.
  for (const [from, name] of [
    ['api', 'two'],
    ['two', 'three'],
    ['three', 'four'],
  ]) {
    await project.ok('train', name, '--from', from, '--prompt', 'More.', '--wait');
  }
  assert.equal(baseRecord(project, 'four').profile.pins, 3);
  const deep = await runJob(project, 'fork', 'four', '--prompt', 'Go.');
  assert.deepEqual([deep.status, deep.cache.verdict], ['ok', 'hit']);
  assert.ok(world.charges.every(({ status }) => status === 200));
});

for (const [behaviour, reason] of [
  ['refused', /the provider refused it .*cache_control/],
  ['ignored', /did not cache what came after it/],
]) {
  test(`a pin that is ${behaviour} at training leaves ordinary forks`, async (t) => {
    const project = await createProject(t);
    project.world.topLevelBreakpoint = behaviour;
    const train = ['train', 'api', '--prompt', filler(30_000), '--pin', '--wait'];
    assert.match((await project.ok(...train)).warnings[0], reason);

    const fork = await runJob(project, 'fork', 'api', '--prompt', 'Go.');
    assert.deepEqual([fork.status, fork.cache.verdict, fork.usage.input_tokens], ['ok', 'hit', 0]);
    assert.equal(fork.findings.session.granted_ttl_s, 3600);
    await project.ok('wait', '--all');
  });
}

test('a fork whose pin is refused later starts again as an ordinary one', async (t) => {
  const project = await trainedProject(t, '--pin');
  project.world.topLevelBreakpoint = 'refused';
  const fork = await runJob(project, 'fork', 'api', 'late', '--prompt', 'The task.');
  assert.deepEqual([fork.job, fork.status, fork.cache.verdict], ['late.2', 'ok', 'hit']);
  assert.match(project.world.charges.at(-1).prompt, /The task\./);
  assert.match(baseRecord(project).pin_failure, /failed in late\.1/);
});

test('--pin is refused where it cannot work', async (t) => {
  const project = await createProject(t);
  const train = ['train', 'api', '--prompt', 'Read.', '--pin'];
  await project.refuses('unsupported', [...train, '--driver', 'codex']);
  const env = { CLAUDE_CODE_EXTRA_BODY: '{"service_tier":"auto"}' };
  assert.match((await project.refuses('unsupported', train, { env })).message, /EXTRA_BODY/);
  assert.deepEqual(project.world.charges, []);
});
