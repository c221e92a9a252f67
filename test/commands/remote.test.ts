import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';

test('remote work that cannot succeed is refused before anything is queued', async (t) => {
  const project = await standInProject(t);
  const fork = ['fork', 'api', 'away', '--remote', '--prompt', 'Work'];
  await project.refuses('no_cluster', fork);
  await project.refuses('unsupported', [...fork, '--ask']);
  await project.refuses('bad_usage', ['init', '--temporal', 'no-port']);
  const withLogin = ['init', '--exchange', 'https://me:secret@127.0.0.1/x.git'];
  assert.doesNotMatch((await project.refuses('bad_usage', withLogin)).message, /secret/);

  const exchange = join(project.root, 'exchange.git');
  await project.ok(
    'init',
    '--temporal',
    new URL(project.simulator.url).host,
    '--exchange',
    exchange,
  );
  await project.refuses('exchange_unreachable', fork);
  project.git('init', '--quiet', '--bare', exchange);
  for (const args of [fork, ['worker']]) {
    assert.match((await project.refuses('sdk_missing', args)).hint, /npm install -g @temporalio/);
  }
  assert.equal(project.record('away.1', 'spec'), null);

  await project.ok('fork', 'api', 'here', '--prompt', 'Work', '--wait');
  await project.refuses('unsupported', ['continue', 'here', '--remote', '--prompt', 'More']);

  const path = join(project.runDir, 'bases/api.json');
  const base = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(
    path,
    JSON.stringify({ ...base, profile: { ...base.profile, keeps_user_mcp: true } }),
  );
  assert.match((await project.refuses('unsupported', fork)).message, /MCP servers/);
});
