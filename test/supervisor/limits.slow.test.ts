import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import {
  ageBase,
  endings,
  killAlone,
  killAndAwait,
  OVERLOADED,
  UNAUTHORIZED,
  untilNoSupervisor,
  untilResponding,
  untilResult,
} from '../support/jobs.ts';
import { bash, createProject, filler, trainedProject } from '../support/project.ts';
import { until } from '../support/until.ts';

/** A project whose forks, told to loop, wait at the gate `go` and then call tools without end. */
async function loopingProject(t) {
  const project = await trainedProject(t);
  const { world } = project;
  world.script = ({ prompt, step }) =>
    prompt.includes('Loop.')
      ? { tools: [bash(`sleep 0.3; echo ${step}`)], gate: step === 0 ? 'go' : undefined }
      : undefined;
  const trainingRequests = world.charges.length;
  const dearestRequest = () =>
    Math.max(...world.charges.slice(trainingRequests).map(({ costUsd }) => costUsd));
  return { project, world, dearestRequest };
}

describe('budgets', () => {
  test("a job's budget holds without a supervisor", async (t) => {
    const { project, world, dearestRequest } = await loopingProject(t);
    await project.ok('fork', 'api', 'solo', '--prompt', 'Loop.', '--max-budget-usd', '0.015');
    const { supervisor_pid: pid } = await untilResponding(project, 'solo.1');
    await killAndAwait(pid);
    world.openGate('go');
    await until(() => existsSync(project.jobFile('solo.1', 'agent.exit')));
    const { results } = await project.exits(4, ['wait']);
    assert.deepEqual(endings(results), ['solo.1 killed budget']);
    assert.ok(results[0].cost_usd >= 0.015 && results[0].cost_usd < 0.015 + dearestRequest());
  });

  test("the run's budget holds across supervisors, to one request for each running job", async (t) => {
    const { project, world, dearestRequest } = await loopingProject(t);
    world.latencyMs = 250;
    const budget = world.billedUsd() + 0.06;
    await project.ok('init', '--budget-usd', String(budget), '--max-parallel', '3');
    for (const name of ['a', 'b', 'c', 'd']) {
      const env = { SHELL_OF: name };
      await project.exits(0, ['fork', 'api', name, '--prompt', 'Loop.'], { env });
    }
    await Promise.all(['a.1', 'b.1', 'c.1'].map((job) => untilResponding(project, job)));
    world.openGate('go');

    const { results, spent_usd } = await project.exits(4, ['wait']);
    assert.deepEqual(
      endings(results),
      ['a', 'b', 'c', 'd'].map((name) => `${name}.1 killed budget`),
    );
    assert.equal((await project.show('d')).started_at, null);
    assert.ok(
      spent_usd >= budget && world.billedUsd() <= budget + 3 * dearestRequest(),
      `${world.billedUsd()} of ${budget}`,
    );
    assert.match(
      (await project.refuses('budget_exceeded', ['fork', 'api', '--prompt', 'Go.'])).hint,
      /init --budget-usd/,
    );

    await project.ok('init', '--budget-usd', '5');
    await project.ok('continue', 'a', '--prompt', 'Stop.', '--wait');
  });

  test('a budget on a model with no known price is refused until the run has a price', async (t) => {
    const project = await createProject(t);
    await project.ok('init', '--budget-usd', '5');
    const args = ['train', 'odd', '--model', 'claude-odd-1', '--prompt', 'Read.', '--wait'];
    await project.refuses('price_unknown', args);
    const prices = join(project.runDir, 'prices.json');
    writeFileSync(prices, '{"claude-odd-1": {"input": 1}}');
    await project.refuses('bad_prices', args);
    writeFileSync(
      prices,
      '\uFEFF{"claude-odd-1": {"input": 1, "cache_read": 0.1, "output": 5}}\r\n',
    );
    await project.exits(0, args);
    const row = (await project.ok('usage', '--prices')).prices.at(-1);
    assert.deepEqual([row.model, row.cache_write_1h, row.source], ['claude-odd-1', 2, 'run']);
  });
});

test("the run's budget holds when the supervisor is killed and nobody calls", async (t) => {
  const { project, world, dearestRequest } = await loopingProject(t);
  const jobs = ['a', 'b', 'c', 'd'];
  // Longer than a restart takes, as a real request is.
  world.latencyMs = 1000;
  const budget = world.billedUsd() + 0.06;
  await project.ok('init', '--budget-usd', String(budget));
  for (const name of jobs) await project.ok('fork', 'api', name, '--prompt', 'Loop.');
  const [{ supervisor_pid }] = await Promise.all(
    jobs.map((name) => untilResponding(project, `${name}.1`)),
  );
  await killAlone(supervisor_pid);
  world.openGate('go');

  const results = await Promise.all(jobs.map((name) => untilResult(project, `${name}.1`)));
  assert.deepEqual(
    endings(results),
    jobs.map((name) => `${name}.1 killed budget`),
  );
  const overshoot = (world.billedUsd() - budget) / dearestRequest();
  t.diagnostic(`The overshoot was ${overshoot.toFixed(1)} requests.`);
  assert.ok(overshoot <= jobs.length, `${overshoot} requests`);
});

test('an authentication failure stops at once, and holds the queue and the pings', async (t) => {
  const project = await trainedProject(t, '--keep-warm-minutes', '600');
  await project.ok('init', '--max-parallel', '1');
  project.world.script = () => ({ error: UNAUTHORIZED });
  await project.ok('fork', 'api', 'a', '--prompt', 'Go.');
  await until(() => project.record('a.1', 'start'));
  await project.ok('fork', 'api', 'b', '--prompt', 'Go.');

  const { results, queued, attention, next } = await project.exits(4, ['wait']);
  assert.deepEqual([endings(results), queued], [['a.1 failed auth'], 1]);
  assert.deepEqual([attention[0].kind, next], ['auth', 'forks resume']);
  assert.ok(project.world.charges.filter(({ status }) => status === 401).length <= 3);
  await untilNoSupervisor(project);
  ageBase(project, 2800);
  assert.match((await project.ok('ping')).pings[0].reason, /held/);

  project.world.script = () => undefined;
  await project.exits(0, ['resume'], { env: { ANTHROPIC_API_KEY: 'sk-ant-corrected' } });
  await project.ok('wait', 'b');
});

test('limits on a subscription', async (t) => {
  const project = await createProject(t);
  const { world } = project;
  Object.assign(project.env, {
    ANTHROPIC_API_KEY: '',
    CLAUDE_CODE_OAUTH_TOKEN: 'made-up',
    CLAUDE_CODE_MAX_RETRIES: '0',
  });
  const limitHeaders = (status, utilization, resetS) => ({
    'anthropic-ratelimit-unified-status': status,
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    'anthropic-ratelimit-unified-5h-status': status,
    'anthropic-ratelimit-unified-5h-utilization': String(utilization),
    ...(resetS && {
      'anthropic-ratelimit-unified-reset': `${resetS}`,
      'anthropic-ratelimit-unified-5h-reset': `${resetS}`,
    }),
  });
  const rejection = (resetS) => ({
    status: 429,
    type: 'rate_limit_error',
    message: 'limit',
    headers: limitHeaders('rejected', 1, resetS),
  });
  const inSeconds = (seconds) => Math.ceil(Date.now() / 1000) + seconds;
  const failOnce = (error) => {
    const errors = [error];
    world.script = () => (errors.length > 0 ? { error: errors.pop()() } : undefined);
  };
  const headers = limitHeaders('allowed', 0.42, inSeconds(3600));
  await project.ok('train', 'api', '--prompt', filler(30_000) + scripted({ headers }), '--wait');
  const [window] = (await project.ok('usage')).limit_windows;

  await t.test('usage shows the windows that the agent reports', () => {
    assert.deepEqual([window.window, window.utilization], ['five_hour', 0.42]);
  });

  await t.test('the queue waits for the reset time, and --retries continues the fork', async () => {
    let resetS = 0;
    failOnce(() => {
      resetS = inSeconds(7);
      return rejection(resetS);
    });
    await project.ok('fork', 'api', 'a', '--prompt', 'Go.', '--retries', '1');
    const { attention } = await project.exits(4, ['wait', 'a.1']);
    assert.deepEqual(
      [attention[0].kind, attention[0].resets_at],
      ['usage_limit', new Date(resetS * 1000).toISOString()],
    );
    assert.deepEqual(endings((await project.ok('wait', 'a')).results), ['a.2 ok']);
    assert.ok(Date.parse((await project.show('a')).started_at) >= resetS * 1000);
  });

  await t.test('overload is retried only under --retries', async () => {
    failOnce(() => OVERLOADED);
    const plain = await project.exits(4, ['fork', 'api', 'b', '--prompt', 'Go.', '--wait']);
    assert.deepEqual(endings(plain.results), ['b.1 failed api_error']);
    failOnce(() => OVERLOADED);
    await project.ok('continue', 'b', '--prompt', 'Go.', '--retries', '2', '--wait');
    assert.equal((await project.show('b')).retry_of, 'b.2');
  });

  await t.test(
    'with no reset time, none is invented, and the queue waits for a person',
    async () => {
      failOnce(() => rejection(null));
      const { results, attention } = await project.exits(4, [
        'fork',
        'api',
        'c',
        '--prompt',
        'Go.',
        '--wait',
      ]);
      assert.deepEqual(
        [results[0].reason, attention[0].resets_at, attention[0].next],
        ['usage_limit', null, 'forks resume'],
      );
      await project.ok('resume');
    },
  );
});
