import assert from 'node:assert/strict';
import { test } from 'node:test';
import { calcPrice } from '@pydantic/genai-prices';
import { BUILT_IN_PRICES } from '../../registry/prices.ts';
import { NO_USAGE } from '../../registry/progress.ts';
import { Meter } from '../../supervisor/job/meter.ts';

const response = (id, model, usage, fields = {}) => ({
  type: 'response',
  id: String(id),
  model,
  usage: { ...NO_USAGE, ...usage },
  ttlS: null,
  ...fields,
});

function metered(prices, ...responses) {
  const meter = new Meter(prices);
  for (const event of responses) meter.record(event);
  return meter;
}

test('each request costs what the price library says, by its length and service tier', () => {
  const models = [...BUILT_IN_PRICES.keys(), 'claude-sonnet-4-5', 'gpt-5.4', 'gemini-2.5-pro'];
  const listed = models.filter((model) => calcPrice({}, model));
  assert.ok(listed.length > 15);
  const cases = listed.flatMap((model) =>
    [50_000, 100_000, 100_001, 200_001, 272_000, 272_001].flatMap((tokens) => {
      // GPT-5.5 and older have no fast tier for long prompts.
      const isOffered = /^gpt-(6|5\.6)/.test(model) || (/^gpt/.test(model) && tokens <= 272_000);
      const tiers = isOffered ? [undefined, 'fast', 'flex'] : [undefined];
      return tiers.map((serviceTier) => ({ model, tokens, serviceTier }));
    }),
  );

  for (const { model, tokens, serviceTier } of cases) {
    const parts = { cache_read_tokens: 30_000, cache_write_tokens: 10_000, output_tokens: 2000 };
    const priceContext = serviceTier && { service_tier: serviceTier };
    const expected = calcPrice({ ...parts, input_tokens: tokens }, model, { priceContext });
    const usage = { ...parts, input_tokens: tokens - 40_000 };
    const { costUsd } = metered(
      BUILT_IN_PRICES,
      response(1, model, usage, { serviceTier }),
    ).total();
    // OpenAI rounds one flex rate up, from 0.125 to 0.13.
    const tolerance = model === 'gpt-5.4' && serviceTier === 'flex' ? 2e-4 : 1e-9;
    const message = `${model}, ${tokens}, ${serviceTier}: ${costUsd} and ${expected.total_price}`;
    assert.ok(Math.abs(costUsd - expected.total_price) < tolerance, message);
  }
});

test('a flat price holds for every request, and a tier that a price leaves out is unknown', () => {
  const flat = { input: 1, cache_read: 0, output: 0 };
  const prices = new Map([
    ['flat', flat],
    ['tiered', { ...flat, service_tiers: { fast: 3 } }],
  ]);
  const usd = (model, serviceTier) =>
    metered(prices, response(1, model, { input_tokens: 1e6 }, { serviceTier })).total().costUsd;
  assert.deepEqual(
    [usd('flat', 'fast'), usd('tiered'), usd('tiered', 'fast'), usd('tiered', 'flex')],
    [1, 1, 3, null],
  );
});

test("the agent's guess is priced again request by request, and not as one long prompt", () => {
  const long = { above_tokens: 100_000, input: 10, cache_read: 0, output: 0 };
  const prices = new Map([['mine', { input: 1, cache_read: 0, output: 0, long_prompts: [long] }]]);
  const short = Array.from({ length: 300 }, (_, id) => response(id, 'mine', { input_tokens: 1e4 }));
  const meter = metered(prices, ...short, response('long', 'mine', { input_tokens: 200_000 }));
  // The agent also counts a compaction of 50,000 tokens, which its stream does not show.
  const usage = { ...NO_USAGE, input_tokens: 3_250_000 };
  meter.settle({
    costUsd: 99,
    usage,
    guesses: [{ model: 'mine', usage, ttlS: null, costUsd: 99 }],
  });
  assert.equal(meter.total().costUsd.toFixed(6), (3 + 2 + 0.05).toFixed(6));
});
