// Tokens and tiers on the real agents, against the simulator's bill.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../simulator/model/script.ts';
import { createProject, filler } from './support/project.ts';
import { until } from './support/until.ts';

const EXACT = 0.0001;

function assertNear(actual, expected, share) {
  assert.ok(Math.abs(actual / expected - 1) < share, `${actual} is not near ${expected}`);
}

function configureCodex(project, line) {
  const path = join(project.home, '.codex/config.toml');
  writeFileSync(path, `${line}\n${readFileSync(path, 'utf8').replace(/^service_tier.*/, '')}`);
}

/** Starts a job, kills it once it has got this far, and returns its result and its bill. */
async function killed(project, args, hasGotThere, options) {
  const name = args[args[0] === 'fork' ? 2 : 1];
  const before = project.world.billedUsd();
  await project.exits(0, args, options);
  await until(
    () =>
      project.world.billedUsd() > before && hasGotThere(project.record(`${name}.1`, 'heartbeat')),
  );
  // A dying agent may send one more request, of which nothing tells whether it went out.
  const billedUsd = project.world.billedUsd() - before;
  await project.ok('kill', name);
  return { job: await project.show(name), billedUsd };
}

const isInTool = (beat) => beat?.activity?.includes('tail') && beat.progress.turns === 1;
const STAYS = scripted({ shell: 'tail -f README.md' });

test("files are measured in their model's tokens", async (t) => {
  const text = (bytes) => 'abc '.repeat(bytes / 4);
  const project = await createProject(t, { 'huge.txt': text(2_700_000), 'a.txt': text(340_000) });

  await t.test('what the window cannot hold is refused before any request', async () => {
    await project.refuses('too_large', ['train', 'huge', '--files', 'huge.txt']);
    assert.deepEqual(project.world.charges, []);
  });

  for (const [driver, model, tokens] of [
    ['claude', 'sonnet', 136_000],
    ['claude', 'claude-sonnet-4-6', 100_000],
    ['codex', 'gpt-6.3-astra', 85_000],
  ]) {
    await t.test(`340 KB are ${tokens} tokens for ${model}`, async () => {
      const args = ['train', 'api', '--files', 'a.txt', '--driver', driver, '--model', model];
      assertNear((await project.ok(...args, '--dry-run')).tokens, tokens, 0.01);
    });
  }
});

test('Haiku with a base above 100,000 tokens is priced by its upper tier', async (t) => {
  const project = await createProject(t, { 'README.md': '# Hi\n', 'a.txt': filler(120_000) });
  const { world } = project;
  const train = ['train', 'api', '--model', 'claude-haiku-5-5', '--files', 'a.txt'];
  const preview = await project.ok(...train, '--dry-run');
  await project.ok(...train, '--wait');

  await t.test("in a training's estimate", () => {
    assertNear(preview.estimate_usd, world.charges[0].costUsd, 0.02);
  });

  await t.test("in a fork's estimate, and in the report", async () => {
    const fork = ['fork', 'api', 'plain', '--prompt', 'Go.'];
    const { estimate_usd, base_usd_per_turn } = await project.ok(...fork, '--dry-run');
    await project.ok(...fork, '--wait');
    const { readTokens, costUsd } = world.charges.at(-1);
    assertNear(estimate_usd, costUsd, 0.1);
    const { reread_usd, saved_usd } = await project.ok('usage');
    assertNear(base_usd_per_turn, readTokens * 0.05e-6, EXACT);
    assertNear(reread_usd, readTokens * 0.05e-6, EXACT);
    assertNear(saved_usd, readTokens * 0.95e-6, EXACT);
  });

  await t.test('in a killed job', async () => {
    const { job, billedUsd } = await killed(
      project,
      ['fork', 'api', 'k', '--prompt', STAYS],
      isInTool,
    );
    assertNear(job.cost_usd, billedUsd, EXACT);
  });

  await t.test("in the run's budget, over jobs that each stay within it", async () => {
    await project.ok('init', '--budget-usd', String((await project.ok('usage')).total_usd + 0.01));
    await project.ok('fork', 'api', 'one', '--prompt', STAYS);
    await project.ok('fork', 'api', 'two', '--prompt', STAYS);
    await until(() => project.record('one.1', 'result') && project.record('two.1', 'result'));
    assert.equal((await project.show('one')).reason, 'budget');
  });
});

test('a killed Claude Code job is booked by its speed and its region', async (t) => {
  const project = await createProject(t, { 'README.md': '# Hi\n' });
  const env = { CLAUDE_CODE_EXTRA_BODY: '{"speed":"fast","inference_geo":"us"}' };
  const args = ['train', 'api', '--model', 'claude-opus-5-6', '--prompt', STAYS];
  const { job, billedUsd } = await killed(project, args, isInTool, { env });
  assertNear(job.cost_usd, billedUsd, EXACT);
});

test('Codex is booked by the service tier of each request', async (t) => {
  const project = await createProject(t, { 'README.md': '# Hi\n' });
  const { world } = project;
  const booksItsBill = async (...args) => {
    const total = async () => (await project.ok('usage')).total_usd;
    const [booked, billed] = [await total(), world.billedUsd()];
    await project.ok(...args);
    assertNear((await total()) - booked, world.billedUsd() - billed, EXACT);
  };
  configureCodex(project, 'service_tier = "fast"');

  await t.test('a training, and its estimate', async () => {
    const train = ['train', 'api', '--driver', 'codex', '--prompt', filler(30_000, 'codex')];
    const { estimate_usd } = await project.ok(...train, '--dry-run');
    await booksItsBill(...train, '--wait');
    assertNear(estimate_usd, world.charges[0].costUsd, 0.1);
  });

  await t.test('a fork, its estimate and a ping', async () => {
    const fork = ['fork', 'api', 'fast', '--prompt', 'Go.'];
    const { base_usd_per_turn } = await project.ok(...fork, '--dry-run');
    await booksItsBill(...fork, '--wait');
    assertNear(base_usd_per_turn, world.charges.at(-1).readTokens * 0.8e-6, 0.01);
    await booksItsBill('ping', 'api', '--force');
  });

  await t.test('a killed fork', async () => {
    const { job, billedUsd } = await killed(
      project,
      ['fork', 'api', 'k', '--prompt', STAYS],
      isInTool,
    );
    assertNear(job.cost_usd, billedUsd, EXACT);
  });

  await t.test('a continue, which keeps the tier that its fork began with', async () => {
    configureCodex(project, '');
    await booksItsBill('continue', 'fast', '--prompt', 'Again.', '--wait');
  });

  // Codex leaves a tier that the model lacks out of its requests.
  for (const tier of ['flex', 'default', 'unheard-of']) {
    await t.test(`a fork under "${tier}"`, async () => {
      configureCodex(project, `service_tier = "${tier}"`);
      await booksItsBill('fork', 'api', tier, '--prompt', 'Go.', '--wait');
    });
  }
});

test('a killed job is booked the request that it was in the middle of', async (t) => {
  const project = await createProject(t, { 'a.txt': filler(100_000) });

  await t.test('the output that Claude Code had streamed', async () => {
    const args = [
      'train',
      'a',
      '--prompt',
      scripted({ fillerTokens: 20_000, closingGate: 'never' }),
    ];
    const { job, billedUsd } = await killed(project, args, (beat) =>
      beat?.activity?.includes('and'),
    );
    assertNear(job.cost_usd, billedUsd, 0.01);
  });

  await t.test('the input of a response that Codex had not counted yet', async () => {
    const prompt = scripted({ gate: 'never' });
    const args = ['train', 'b', '--driver', 'codex', '--files', 'a.txt', '--prompt', prompt];
    const { job, billedUsd } = await killed(project, args, () => true);
    assertNear(job.cost_usd, billedUsd, 0.05);
    assert.deepEqual([job.cost_estimated, job.turns], [true, 0]);
  });

  await t.test('but not a request that was refused', async () => {
    const error = { status: 529, type: 'overloaded_error', message: 'Overloaded' };
    const headers = { 'retry-after': '30' };
    await project.ok('train', 'c', '--prompt', scripted({ error: { ...error, headers } }));
    await until(() => project.record('c.1', 'heartbeat')?.activity?.includes('API retry'));
    await project.ok('kill', 'c');
    assert.equal((await project.show('c')).cost_usd, 0);
  });
});

test("a run's prices may be flat or have tiers, and the table shows them", async (t) => {
  const project = await createProject(t);
  await project.ok('init');
  const flat = { input: 2, cache_read: 0.1, output: 10 };
  const tiers = {
    long_prompts: [{ above_tokens: 9, ...flat, input: 4 }],
    service_tiers: { fast: 3 },
  };
  const table = JSON.stringify({ flat, tiered: { ...flat, ...tiers } });
  writeFileSync(join(project.runDir, 'prices.json'), table);

  const { prices } = await project.ok('usage', '--prices');
  const [first, second] = prices.filter(({ source }) => source === 'run');
  assert.deepEqual(first, {
    model: 'flat',
    ...flat,
    cache_write: 2.5,
    cache_write_1h: 4,
    source: 'run',
  });
  assert.deepEqual([second.long_prompts[0].cache_write, second.service_tiers], [5, { fast: 3 }]);
  const { stdout } = await project.forks(['usage', '--prices', '--format', 'csv']);
  assert.match(stdout, /^flat,2,0.1,2.5,4,10,run,,\r?$/m);
});
