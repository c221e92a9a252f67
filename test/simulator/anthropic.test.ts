import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startSimulator } from '../../simulator/server.ts';
import { filler } from '../support/project.ts';

const block = (text, ttl) => ({
  type: 'text',
  text,
  ...(ttl && { cache_control: { type: 'ephemeral', ttl } }),
});

test('the simulated prompt cache follows the documented rules', async (t) => {
  const { url, world, close } = await startSimulator();
  t.after(close);
  const send = async (content, fields = {}) => {
    const body = { model: 'claude-sonnet-5-6', messages: [{ role: 'user', content }], ...fields };
    const response = await fetch(`${url}/v1/messages`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    return (await response.json()).usage;
  };
  const reads = async (...request) => (await send(...request)).cache_read_input_tokens > 0;
  const long = filler(2000);
  t.beforeEach(() => world.evictCache());

  await t.test('entries are written only at breakpoints, and above the minimum', async () => {
    await send([block(long), block('a', '5m')]);
    assert.equal(await reads([block(long), block('b', '5m')]), false);
    assert.equal(await reads([block(long), block('a'), block('c', '5m')]), true);
    assert.equal((await send([block('short', '5m')])).cache_creation_input_tokens, 0);
  });

  await t.test('a read looks back 20 blocks', async () => {
    await send([block(long, '5m')]);
    const after = (count) => [
      block(long),
      ...Array(count - 1).fill(block('x')),
      block('end', '5m'),
    ];
    assert.deepEqual([await reads(after(20)), await reads(after(19))], [false, true]);
  });

  await t.test('the TTL runs out, unless a read refreshes it', async () => {
    const seen = [];
    for (const seconds of [0, 290, 290, 301]) {
      world.advanceClock(seconds);
      seen.push(await reads([block(long, '5m')]));
    }
    assert.deepEqual(seen, [false, true, true, false]);
  });

  await t.test(
    'the model and the effort are in the key, and the billing header is not',
    async () => {
      const content = [block(long, '1h')];
      await send(content);
      assert.equal(await reads(content, { model: 'claude-opus-5-6' }), false);
      assert.equal(await reads(content, { output_config: { effort: 'high' } }), false);
      assert.equal(
        await reads(content, { system: [block('x-anthropic-billing-header: 1')] }),
        true,
      );
    },
  );

  await t.test('an entry is readable only once its response has begun', async () => {
    world.latencyMs = 1000;
    assert.deepEqual(await Promise.all([1, 2].map(() => reads([block(long, '1h')]))), [
      false,
      false,
    ]);
    const { writtenTokens, outputTokens, costUsd } = world.charges.at(-1);
    assert.equal(costUsd, (writtenTokens * 4 + outputTokens * 10) / 1e6);
  });
});

test('the simulator enforces the documented limits on breakpoints', async (t) => {
  const { url, world, close } = await startSimulator();
  t.after(close);
  const send = async (ttls, topLevel) => {
    const content = ttls.map((ttl, index) => block(`${index} ${filler(2000)}`, ttl));
    const body = {
      model: 'claude-sonnet-5-6',
      messages: [{ role: 'user', content }],
      ...(topLevel && { cache_control: { type: 'ephemeral', ttl: topLevel } }),
    };
    const response = await fetch(`${url}/v1/messages`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    return { status: response.status, ...(await response.json()) };
  };

  const cases = [
    [['1h', '1h', '5m', '5m'], null, 200],
    [['1h', '1h', '5m', '5m', '5m'], null, 400],
    [['1h', '1h', '1h', null], '5m', 200],
    [['1h', '1h', '1h', '1h', null], '5m', 400],
    [['5m', '1h'], null, 400],
    [['5m', null], '1h', 400],
    [['1h'], '1h', 200],
    [['1h'], '5m', 400],
  ];
  for (const [ttls, topLevel, status] of cases) {
    assert.equal((await send(ttls, topLevel)).status, status, `${ttls} and ${topLevel}`);
  }

  world.evictCache();
  const { cache_creation: written } = (await send(['1h', null], '5m')).usage;
  assert.ok(written.ephemeral_1h_input_tokens > 2000);
  assert.equal(written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens);

  world.evictCache();
  world.topLevelBreakpoint = 'ignored';
  assert.ok((await send(['1h', null], '5m')).usage.input_tokens > 2000);
  world.topLevelBreakpoint = 'refused';
  assert.equal((await send(['1h', null], '5m')).status, 400);
});
