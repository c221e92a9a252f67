import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startSimulator } from '../../simulator/server.ts';

const BASE = { role: 'user', content: 'abc '.repeat(5000) };

test("the simulated Responses API follows OpenAI's cache rules", async (t) => {
  const { url, world, close } = await startSimulator();
  t.after(close);
  const send = async (task, changes = {}) => {
    const input = [BASE, { role: 'user', content: task }];
    const body = { model: 'gpt-6.3-astra', prompt_cache_key: 'base', input, ...changes };
    const response = await fetch(`${url}/v1/responses`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    assert.match(await response.text(), /response\.completed/);
    return world.charges.at(-1);
  };

  const first = await send('one');
  assert.deepEqual([first.readTokens, first.writtenTokens], [0, 4992]);
  assert.equal(first.costUsd, (first.inputTokens * 8 + 4992 * 10 + first.outputTokens * 40) / 1e6);
  assert.equal((await send('two')).readTokens, 4992, 'any prefix is cached');

  for (const change of [
    { prompt_cache_key: 'other' },
    { model: 'gpt-6.1-sol' },
    { reasoning: { effort: 'high' } },
  ]) {
    assert.equal((await send('one', change)).readTokens, 0, JSON.stringify(change));
  }
  const short = await send('', { input: [{ role: 'user', content: 'abc '.repeat(900) }] });
  assert.equal(short.writtenTokens, 0);

  for (const [minutes, readTokens] of [
    [29, 4992],
    [29, 4992],
    [31, 0],
  ]) {
    world.advanceClock(minutes * 60);
    assert.equal((await send('later')).readTokens, readTokens, '30 minutes from the last use');
  }
});
