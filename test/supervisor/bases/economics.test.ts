import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { cheapestUpdate, rereadUsd } from '../../../supervisor/bases/economics.ts';

const MODEL = 'claude-sonnet-5-6';

test('rereading is the base once a turn, as far as the cache gave it', () => {
  const reread = ({ first = 100_000, total = 3e6, turns = 25, model = MODEL }) =>
    rereadUsd(
      {
        model,
        turns,
        cache: { base_tokens: 100_000, read_tokens: first },
        usage: { cache_read_tokens: total },
      },
      BUILT_IN_PRICES,
    );
  assert.equal(reread({}), 0.25);
  assert.equal(reread({ first: 0 }), 0.24);
  assert.equal(reread({ total: 1e6 }), 0.1);
  assert.equal(reread({ turns: 0 }), 0);
  assert.equal(reread({ turns: null }), null);
  assert.equal(reread({ model: 'unknown' }), null);
});

test('a base is kept, rebased or retrained, whichever is cheapest with its rereading', () => {
  const action = (facts) =>
    cheapestUpdate(
      {
        base: { head: { granted_ttl_s: 3600 }, profile: { ttl_s: 3600 } },
        tokens: 100_000,
        isCold: false,
        changedTokens: 0,
        training: { tokens: 100_000, usage: { cache_read_tokens: 0, output_tokens: 50 } },
        ...facts,
      },
      BUILT_IN_PRICES.get(MODEL),
    ).action;
  assert.equal(action({}), 'keep');
  assert.equal(action({ isCold: true, tokens: 101_000 }), 'keep');
  assert.equal(action({ changedTokens: 2000 }), 'rebase');
  assert.equal(action({ changedTokens: 20_000 }), 'rebase');
  assert.equal(action({ changedTokens: 20_000, isCold: true }), 'retrain');
  assert.equal(action({ tokens: 150_000 }), 'retrain');
  assert.equal(action({ tokens: 150_000, training: null }), 'keep');
});
