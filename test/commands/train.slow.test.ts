import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { endings, gated, untilResponding } from '../support/jobs.ts';
import { act, createProject, filler, STAND_IN, standInProject } from '../support/project.ts';

async function changingBase(t) {
  const project = await createProject(t, { 'notes/first.txt': 'first\n' });
  const { world } = project;
  const mcpConfig = join(project.home, 'mcp.json');
  writeFileSync(mcpConfig, '{"mcpServers":{}}');
  await project.ok('init', '--rebase-after-commits', '2');
  await project.ok(
    'train',
    'api',
    '--prompt',
    `Original. ${filler(30_000)}`,
    '--files',
    'notes',
    '--mcp-config',
    mcpConfig,
    '--wait',
  );
  const base = async (options) => (await project.exits(0, ['list'], options)).bases[0];
  const forkOf = async (name, forkName, ...flags) => {
    await project.ok('fork', name, forkName, '--prompt', 'Go.', '--wait', ...flags);
    return project.show(forkName);
  };

  return { project, world, mcpConfig, base, forkOf };
}

test('a base is due for a rebase after enough commits, which teaches it the diff', async (t) => {
  const { project, world, base, forkOf } = await changingBase(t);
  assert.match((await project.ok('train', 'api', '--rebase')).warnings[0], /Nothing has changed/);
  await project.ok('fork', 'api', 'early', '--prompt', gated('early'));
  await untilResponding(project, 'early.1');
  project.commit({ 'notes/a.txt': 'first\n' });
  assert.equal((await base()).rebase_due, false);
  project.commit({ 'notes/b.txt': `second ${filler(2000)}\n` });
  assert.deepEqual((await base()).reasons, ['2 commits since training']);

  const { results } = await project.ok('train', 'api', '--rebase', '--wait');
  assert.equal(results[0].cache.verdict, 'hit');
  assert.match(readFileSync(project.jobFile(results[0].job, 'pack.md'), 'utf8'), /second/);
  assert.equal((await base()).rebase_due, false);
  world.openGate('early');
  await project.ok('wait', 'early');
  const [early, late] = [await project.show('early'), await forkOf('api', 'late')];
  assert.ok(
    late.cache.base_tokens > early.cache.base_tokens + 2000,
    'a fork under way keeps its head',
  );
  assert.equal(late.cache.verdict, 'hit');
});

test('a base can be layered on, as can a finished fork', async (t) => {
  const { project, forkOf } = await changingBase(t);
  await forkOf('api', 'late');
  for (const source of ['api', 'late']) {
    const { results } = await project.ok(
      'train',
      `on-${source}`,
      '--from',
      source,
      '--prompt',
      'More.',
      '--wait',
    );
    assert.equal(results[0].cache.verdict, 'hit');
  }
  assert.equal((await forkOf('on-late', 'layered')).cache.verdict, 'hit');
  await project.refuses('bad_usage', [
    'train',
    'x',
    '--from',
    'api',
    '--prompt',
    'More.',
    '--model',
    'opus',
  ]);
});

test('a base drifts with the content of what defines its prefix, and says which', async (t) => {
  const { project, mcpConfig, base, forkOf } = await changingBase(t);
  writeFileSync(mcpConfig, '{ "mcpServers": {} }\n');
  assert.equal((await base()).retrain_due, false);
  const env = { MAX_THINKING_TOKENS: '0' };
  assert.deepEqual((await base({ env })).reasons, ['MAX_THINKING_TOKENS has changed']);
  writeFileSync(mcpConfig, '{"mcpServers":{},"changed":true}');
  assert.match(
    (await project.refuses('base_drifted', ['fork', 'api', '--prompt', 'Go.'])).message,
    /mcp_config/,
  );
  assert.equal((await forkOf('api', 'forced', '--force')).forced, true);
});

test('a base is retrained from its saved brief and flags, and forks wait for that', async (t) => {
  const { project, world, mcpConfig, base, forkOf } = await changingBase(t);
  writeFileSync(mcpConfig, '{"mcpServers":{},"changed":true}');
  await project.refuses('name_taken', ['train', 'API', '--prompt', 'Read.']);
  await project.ok('train', 'api', '--retrain');
  const fresh = await forkOf('api', 'fresh');
  assert.match(world.charges.at(-2).prompt, /Original\./);
  assert.deepEqual([fresh.cache.verdict, (await base()).retrain_due], ['hit', false]);
  assert.ok(Math.abs((await project.ok('usage')).total_usd / world.billedUsd() - 1) < 0.001);
});

test('a base tells what a cold continue will cost', async (t) => {
  const { project, world, forkOf } = await changingBase(t);
  await forkOf('api', 'fresh');
  const result = project.record('fresh.1', 'result');
  result.findings.session.requested_at = new Date(Date.now() - 3_700_000).toISOString();
  writeFileSync(project.jobFile('fresh.1', 'result.json'), JSON.stringify(result));
  world.advanceClock(3700);
  // A revival's entry lies on another branch of the conversation, so it is of no use to the fork.
  await project.ok('ping', 'api', '--force');
  await project.ok('ping', 'api', '--force');
  const { estimate_usd, warnings, results } = await project.ok(
    'continue',
    'fresh',
    '--prompt',
    'Go on.',
    '--wait',
  );
  assert.match(warnings[0], /gone cold/);
  assert.equal(results[0].cache.verdict, 'miss');
  assert.ok(results[0].cost_usd <= estimate_usd && results[0].cost_usd > estimate_usd * 0.8);
});

test('an API key that appears after training on a subscription is drift', async (t) => {
  const project = await createProject(t);
  const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up' };
  await project.exits(0, ['train', 'api', '--prompt', scripted({ text: 'Read.' }), '--wait'], {
    env,
  });
  const { message } = await project.refuses('base_drifted', ['fork', 'api', '--prompt', 'Go.']);
  assert.match(message, /billing has changed from subscription.* to api_key/);
});

test('an upgraded agent only warns, and a missing one or a missing folder is refused', async (t) => {
  const project = await createProject(t, { 'sub/file.txt': '' });
  const binary = join(project.home, 'agent.cjs');
  const source = readFileSync(STAND_IN, 'utf8');
  writeFileSync(binary, source, { mode: 0o755 });
  await project.ok(
    'train',
    'api',
    '--binary',
    binary,
    '--cwd',
    'sub',
    '--prompt',
    'Read.',
    '--wait',
  );
  writeFileSync(binary, source.replace('0.0.1', '0.0.2'));
  const { warnings } = await project.ok('fork', 'api', '--prompt', 'Go.', '--wait');
  assert.match(warnings[0], /0\.0\.1 at training and is 0\.0\.2/);

  rmSync(binary);
  await project.refuses('binary_missing', ['fork', 'api', '--prompt', 'Go.']);
  rmSync(join(project.repo, 'sub'), { recursive: true });
  await project.refuses('cwd_missing', ['fork', 'api', '--prompt', 'Go.']);
});

test('a crowded context is warned of, and a failed training fails the forks that waited', async (t) => {
  const project = await standInProject(t);
  const crowded = { result: { modelUsage: { model: { contextWindow: 120_000 } } } };
  const { results } = await project.ok(
    'train',
    'big',
    '--prompt',
    act('respond', crowded),
    '--wait',
  );
  assert.match(results[0].warnings[0], /83% of the context window/);
  const compact = { print: { type: 'system', subtype: 'compact_boundary' } };
  const compacted = await project.ok(
    'fork',
    'big',
    '--prompt',
    act(compact, 'respond', 'result'),
    '--wait',
  );
  assert.match(compacted.results[0].warnings[0], /compacted its context at once/);

  const go = join(project.home, 'go');
  await project.ok('train', 'bad', '--prompt', act({ untilFile: go }, { exit: 1 }));
  await project.ok('fork', 'bad', 'child', '--prompt', 'Go.');
  writeFileSync(go, '');
  assert.deepEqual(endings((await project.exits(4, ['wait'])).results), [
    'bad.1 failed agent_error',
    'child.1 failed dependency_failed',
  ]);
});
