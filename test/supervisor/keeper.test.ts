import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backOffMs, deathsInARow } from '../../supervisor/keeper.ts';

test('restarts back off and end, and a long life forgives the earlier deaths', () => {
  const pauseAfter = (deaths, livedS) => backOffMs(deathsInARow({ deaths, startedS: 0 }, livedS));
  assert.deepEqual(
    [0, 1, 2, 3, 4, 5].map((deaths) => pauseAfter(deaths, 1)),
    [0, 250, 1000, 2000, 4000, null],
  );
  assert.equal(pauseAfter(5, 61), 0);
});
