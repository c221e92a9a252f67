import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BUILT_IN_PRICES, costOf, LONG_TTL_S, ratesOf } from '../../../registry/prices.ts';
import { promptTokens } from '../../../registry/progress.ts';
import { scripted } from '../../../simulator/model/script.ts';
import { bash, createProject, filler } from '../../support/project.ts';

test('the price table agrees with what Claude Code charges', async (t) => {
  const project = await createProject(t);
  const models = [...BUILT_IN_PRICES.keys()].filter((model) => model.startsWith('claude-'));
  const prompt = scripted({ tools: [bash('ls')] });
  for (const model of models)
    await project.ok('train', model, '--model', model, '--prompt', prompt);
  await project.ok('wait');

  const trainings = project.ledger().filter(({ kind }) => kind === 'train');
  assert.equal(trainings.length, models.length);
  for (const { model, usage, cost_usd } of trainings) {
    assert.ok(usage.cache_read_tokens > 0 && usage.cache_write_tokens > 0);
    const byTable = costOf(usage, BUILT_IN_PRICES.get(model), LONG_TTL_S);
    assert.ok(Math.abs(byTable - cost_usd) < 1e-7, `${model}: ${byTable} and ${cost_usd}`);
  }
});

test('its tiers for long prompts and for fast mode agree too', async (t) => {
  const project = await createProject(t);
  const env = { CLAUDE_CODE_EXTRA_BODY: '{"speed":"fast"}' };
  const models = [...BUILT_IN_PRICES.keys()].filter((model) => model.startsWith('claude-'));
  for (const model of models) {
    const args = ['train', model, '--model', model, '--brief', '-'];
    await project.exits(0, args, { env, input: filler(100_000) });
  }
  await project.ok('wait');

  const trainings = project.ledger().filter(({ kind }) => kind === 'train');
  assert.equal(trainings.length, models.length);
  for (const { model, usage, cost_usd } of trainings) {
    const tier = { promptTokens: promptTokens(usage), serviceTier: 'fast' };
    const byTable = costOf(usage, ratesOf(BUILT_IN_PRICES.get(model), tier), LONG_TTL_S);
    assert.ok(Math.abs(byTable - cost_usd) < 1e-7, `${model}: ${byTable} and ${cost_usd}`);
  }
});
