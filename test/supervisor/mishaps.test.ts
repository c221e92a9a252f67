import assert from 'node:assert/strict';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Run } from '../../registry/run.ts';
import { spentUsd } from '../../registry/spend.ts';
import { endings, killAndAwait, untilResponding } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';

async function setUp(t) {
  const project = await standInProject(t, '--max-parallel', '1');
  const inRun = (file) => join(project.runDir, file);
  const release = (name) => writeFileSync(join(project.home, name), '');
  const start = async (name, ...flags) => {
    const prompt = act('respond', { untilFile: join(project.home, name) }, 'result');
    await project.ok('fork', 'api', name, '--prompt', prompt, ...flags);
    return untilResponding(project, `${name}.1`);
  };
  const wait = (code) => project.exits(code, ['wait', '--timeout-s', '30']);
  const rewrite = (job, name, change) =>
    writeFileSync(
      project.jobFile(job, `${name}.json`),
      JSON.stringify(change(project.record(job, name))),
    );

  return { project, inRun, release, start, wait, rewrite };
}

describe('mishaps that must neither hang a wait nor lose a job', { concurrency: 2 }, () => {
  test('a saved setup and check do not apply to training', async (t) => {
    const { project } = await setUp(t);
    const flags = [
      '--run',
      'checked',
      '--binary',
      project.record('api.1', 'start').lineage.profile.binary,
    ];
    await project.ok('init', ...flags, '--setup', 'touch SETUP_RAN', '--check', 'false');
    await project.ok('train', 'api', ...flags, '--prompt', 'Read.', '--wait');
    assert.ok(!existsSync(join(project.repo, 'SETUP_RAN')));
  });

  test('prices and templates that are spoilt under queued jobs', async (t) => {
    const { project, inRun, release, start, wait } = await setUp(t);
    await start('a');
    await project.ok('fork', 'api', 'b', '--prompt', 'Go.');
    writeFileSync(inRun('prices.json'), '{');
    release('a');
    assert.deepEqual(endings((await wait(0)).results), ['a.1 ok', 'b.1 ok']);
    rmSync(inRun('prices.json'));

    mkdirSync(inRun('templates'));
    writeFileSync(inRun('templates/upkeep.md'), '/usage');
    await project.refuses('bad_template', ['fork', 'api', '--prompt', 'Go.']);
    rmSync(inRun('templates'), { recursive: true });
  });

  test('a damaged list of holds, which resume replaces', async (t) => {
    const { project, inRun, release, start, wait } = await setUp(t);
    await start('c');
    await project.ok('fork', 'api', 'd', '--prompt', 'Go.');
    writeFileSync(inRun('holds.json'), '');
    release('c');
    assert.match((await wait(4)).attention[0].message, /holds\.json is damaged/);
    await project.ok('resume');
    await project.ok('wait', 'd');
  });

  test('the hours that a finished agent lay unbooked do not count against its check', async (t) => {
    const { project, release, start, rewrite } = await setUp(t);
    await killAndAwait((await start('e', '--check', 'sleep 0.5')).supervisor_pid);
    release('e');
    await until(() => existsSync(project.jobFile('e.1', 'agent.exit')));
    rewrite('e.1', 'heartbeat', (beat) => ({
      ...beat,
      clocks: { ...beat.clocks, monotonic_s: beat.clocks.monotonic_s - 36_000 },
    }));
    await project.ok('wait', 'e');
  });

  test('a live job in another pid namespace is not lost', async (t) => {
    const { project, release, start, rewrite } = await setUp(t);
    await killAndAwait((await start('f')).supervisor_pid);
    rewrite('f.1', 'agent', (step) => ({ ...step, scope: step.scope.replace(/-.*/, '-1') }));
    assert.deepEqual((await project.ok('list')).lost_now, []);
    release('f');
    await project.ok('wait', 'f');
  });

  test('a job that is in the ledger, and still marked as running, is counted once', async (t) => {
    const { project, inRun, wait } = await setUp(t);
    await project.ok('fork', 'api', 'f', '--prompt', 'Go.', '--wait');
    const run = new Run(project.runDir);
    const before = spentUsd(run);
    writeFileSync(inRun('index-2/running/1~f.1~nobody'), '');
    assert.equal(spentUsd(run), before);
    await wait(0);
    assert.equal(project.ledger().filter(({ job }) => job === 'f.1').length, 1);
  });

  test('drift stops whatever would start from the base', async (t) => {
    const { project } = await setUp(t);
    const env = { MAX_THINKING_TOKENS: '0' };
    await project.exits(4, ['fork', 'api', 'unborn', '--prompt', act({ exit: 1 }), '--wait']);
    await project.refuses('base_drifted', ['continue', 'unborn', '--prompt', 'Go.'], { env });
    await project.refuses('base_drifted', ['train', 'top', '--from', 'api', '--prompt', 'More.'], {
      env,
    });
    await project.refuses('dependency_cycle', [
      'continue',
      'unborn',
      '--after',
      'unborn',
      '--prompt',
      'Go.',
    ]);
  });

  test('a reset time that has passed already still holds the queue for a while', async (t) => {
    const { project } = await setUp(t);
    const limit = {
      print: { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 1e9 } },
    };
    const failure = { result: { is_error: true, api_error: 'usage_limit_reached' } };
    const { attention } = await project.exits(4, [
      'fork',
      'api',
      '--prompt',
      act(limit, failure),
      '--wait',
    ]);
    assert.equal(attention[0]?.kind, 'usage_limit');
  });

  test('a run whose jobs have no known price has an unknown total', async (t) => {
    const { project } = await setUp(t);
    const flags = ['--model', 'odd', '--prompt', act('respond', { exit: 1 }), '--wait'];
    const since = new Date().toISOString();
    await project.exits(4, ['train', 'odd', ...flags]);
    const usage = await project.ok('usage', '--since', since);
    assert.deepEqual([usage.total_usd, usage.by_kind.train, usage.unpriced_jobs], [null, null, 1]);
  });
});
