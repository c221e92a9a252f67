// What every driver must do, shown with the real agents and the simulated API.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { INSTALLED_DRIVERS } from '../support/agents.ts';
import { createProject, filler } from '../support/project.ts';
import { until } from '../support/until.ts';
import { assertBookedAsBilled, chargesFor, runJob } from './support.ts';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const SCHEMA = {
  type: 'object',
  properties: { count: { type: 'number' } },
  required: ['count'],
  additionalProperties: false,
};

/** All that a script must know about its agent. */
const MANNERS = {
  claude: {
    writeFile: (path, content) => ({
      tools: [{ name: 'Write', input: { file_path: path, content } }],
    }),
    answerWith: (input) => ({ tools: [{ name: 'StructuredOutput', input }] }),
  },
  codex: {
    writeFile: (path, content) => ({ shell: `printf %s '${content}' > '${path}'` }),
    answerWith: (value) => ({ text: JSON.stringify(value) }),
  },
  pi: {
    writeFile: (path, content) => ({ tools: [{ name: 'write', input: { path, content } }] }),
    answerWith: (value) => ({ text: JSON.stringify(value) }),
  },
};

test('every driver keeps the contract, side by side in one run', async (t) => {
  const project = await createProject(t, { 'README.md': '# Sample\n' });
  // As in many CI systems. Agents then colour what they write to a file, too.
  project.env.FORCE_COLOR = '1';
  for (const driver of INSTALLED_DRIVERS) {
    await t.test(driver.title, (subtest) => conforms(subtest, project, driver));
  }
});

test('a refused key fails at once, and holds the queue', async (t) => {
  const project = await createProject(t);
  project.env.FORCE_COLOR = '1';
  const error = { status: 401, type: 'authentication_error', message: 'Invalid key' };
  for (const { name } of INSTALLED_DRIVERS) {
    await runJob(project, 'train', name, '--driver', name, '--prompt', filler(30_000));
    const prompt = `Refused ${name} ${scripted({ error })}`;
    const job = await runJob(project, 'fork', name, `${name}-refused`, '--prompt', prompt);
    assert.deepEqual([job.status, job.reason, job.api_error_status], ['failed', 'auth', 401]);
    assert.ok(chargesFor(project, `Refused ${name}`).length <= 3);
    assert.match(JSON.stringify((await project.ok('list')).attention), /resume/);
    await project.ok('resume');
  }
});

async function conforms(t, project, driver) {
  const { name: base } = driver;
  const { world, repo } = project;
  const { writeFile, answerWith } = MANNERS[base];
  const fork = (name, prompt, ...flags) =>
    runJob(project, 'fork', base, `${base}-${name}`, '--prompt', prompt, ...flags);
  const resume = (name, prompt) =>
    runJob(project, 'continue', `${base}-${name}`, '--prompt', prompt);

  const replies = scripted({ shell: 'cat README.md' }, writeFile(join(repo, 'trained.txt'), 'x'));
  const brief = `Train ${base} ${filler(30_000)} ${replies}`;
  const training = await runJob(project, 'train', base, '--driver', base, '--prompt', brief);

  await t.test('training reads, cannot write, and pins model and effort', async () => {
    const charges = chargesFor(project, `Train ${base}`);
    assert.deepEqual([training.status, training.turns, training.denials.length], ['ok', 3, 1]);
    assert.match(charges.at(-2).toolResults[0], /# Sample/);
    assert.ok(!existsSync(join(repo, 'trained.txt')));
    const { profile } = JSON.parse(
      readFileSync(join(project.runDir, `bases/${base}.json`), 'utf8'),
    );
    assert.equal(profile.model.split('/').at(-1), charges.at(-1).model);
    assert.match(profile.effort, /^(low|medium|high)$/);
  });

  await t.test('a fork hits, leaves a note and a log, and is booked its own call', async () => {
    const note = join(project.runDir, `notes/${base}-a.md`);
    const prices = join(project.runDir, 'prices.json');
    const replies = [
      { shell: 'echo hello' },
      writeFile(note, 'Found'),
      writeFile(prices, '{}'),
      { text: 'Done' },
    ];
    const job = await fork('a', `First ${base} ${scripted(...replies)}`);
    assert.deepEqual([job.status, job.answer, job.cache.verdict], ['ok', 'Done', 'hit']);
    assertBookedAsBilled(job, chargesFor(project, `First ${base}`));
    assert.equal(job.note, note);
    assert.equal(readFileSync(note, 'utf8'), 'Found');
    assert.ok(!existsSync(prices), "the run's records are out of a fork's reach");

    const { entries } = await project.ok('logs', job.job);
    assert.match(entries.find(({ type }) => type === 'tool_call').input.command, /echo hello/);
    assert.match(entries.find(({ type }) => type === 'tool_result').text, /^hello/);
    assert.deepEqual(entries.at(-1), { type: 'message', text: 'Done' });
  });

  await t.test('continue goes on in the same session, and books nothing twice', async () => {
    const first = await fork('b', 'Begin.');
    const job = await resume('b', `Second ${base} ${scripted({ text: 'More' })}`);
    assert.deepEqual([job.status, job.answer], ['ok', 'More']);
    assert.equal(job.session_id, first.session_id);
    assertBookedAsBilled(job, chargesFor(project, `Second ${base}`));
  });

  await t.test('a worktree fork commits, and cannot edit the main checkout', async () => {
    const replies = scripted(
      { shell: 'git mv README.md MOVED.md && git commit -m Move' },
      writeFile(join(repo, 'stray.txt'), 'x'),
    );
    const job = await fork('tree', replies, '--worktree');
    assert.deepEqual([job.status, job.cache.verdict], ['ok', 'hit']);
    const { branch } = await project.show(job.job);
    assert.equal(project.git('log', '-1', '--format=%s', branch), 'Move');
    assert.equal(project.git('status', '--porcelain'), '');
  });

  await t.test('an image reaches the conversation', async () => {
    const image = join(project.root, 'one pixel.png');
    writeFileSync(image, Buffer.from(PIXEL, 'base64'));
    const job = await fork('image', 'Look.', '--image', image);
    assert.deepEqual([job.status, job.cache.verdict], ['ok', 'hit']);
    const transcript = driver.findTranscript(driver.home(project.env), job.session_id);
    assert.match(
      readFileSync(transcript, 'utf8'),
      /image\/png.{1,20}iVBOR|iVBOR.{1,120}image\/png/,
    );
  });

  await t.test('a ping hits; after expiry one revival makes the next fork hit', async () => {
    const upkeep = async () => {
      await project.ok('ping', base, '--force');
      return project.ledger().at(-1);
    };
    const ping = await project.show((await upkeep()).job);
    assert.deepEqual([ping.kind, ping.status, ping.cache.verdict], ['ping', 'ok', 'hit']);
    assertBookedAsBilled(ping, world.charges.slice(-1));

    world.advanceClock(3601);
    await upkeep();
    const job = await fork('late', 'Late.');
    assert.equal(job.cache.verdict, 'hit');
    const revivals = project
      .ledger()
      .filter((line) => line.base === base && line.kind === 'revive');
    assert.equal(revivals.length, 1);
  });

  await t.test(
    'a base with a JSON Schema is sealed and pinged, and gives parsed output',
    async () => {
      const schema = join(project.root, 'schema.json');
      writeFileSync(schema, JSON.stringify(SCHEMA));
      const name = `${base}-json`;
      const closing = scripted({ ...answerWith({ count: 0 }), fillerTokens: 4000 });
      const flags = ['--driver', base, '--json-schema', schema];
      await project.ok('train', name, ...flags, '--prompt', closing);
      const answer = scripted(answerWith({ count: 3 }));
      const job = await runJob(project, 'fork', name, `${name}-a`, '--prompt', answer);
      assert.deepEqual([job.status, job.output, job.cache.verdict], ['ok', { count: 3 }, 'hit']);

      await project.ok('ping', name, '--force');
      const upkeep = [2, 3].map((number) => project.record(`${name}.${number}`, 'result'));
      assert.deepEqual(
        upkeep.map(({ kind, status, cache }) => `${kind} ${status} ${cache.verdict}`),
        ['seal ok hit', 'ping ok hit'],
      );
    },
  );

  await t.test('a budget stops a job within one request', async () => {
    const costly = { fillerTokens: 20_000, shell: 'tail -f README.md' };
    const prompt = `Costly ${base} ${scripted(costly, costly, costly)}`;
    const job = await fork('costly', prompt, '--max-budget-usd', '0.1');
    assert.deepEqual([job.status, job.reason], ['killed', 'budget']);
    assert.equal(chargesFor(project, `Costly ${base}`).length, 1);
  });

  await t.test('a killed job is metered, and can be continued', async () => {
    const name = `${base}-killed`;
    await project.ok('fork', base, name, '--prompt', scripted({ shell: 'tail -f README.md' }));
    const beat = () => project.record(`${name}.1`, 'heartbeat');
    await until(() => beat()?.activity?.includes('tail') && beat().progress.turns === 1);
    assert.deepEqual((await project.ok('kill', name)).survivors, []);
    const killed = await project.show(name);
    assert.deepEqual([killed.status, killed.cost_estimated], ['killed', true]);
    assert.ok(Math.abs(killed.cost_usd - world.charges.at(-1).costUsd) < 1e-7);
    assert.equal(project.git('status', '--porcelain'), '');

    const job = await resume('killed', `Again ${base}`);
    assert.deepEqual([job.status, job.session_id], ['ok', killed.session_id]);
    assertBookedAsBilled(job, chargesFor(project, `Again ${base}`));
  });

  await t.test("the run's total is the provider's bill", async () => {
    const { total_usd } = await project.ok('usage');
    assert.ok(Math.abs(total_usd - world.billedUsd()) < 1e-6);
  });
}
