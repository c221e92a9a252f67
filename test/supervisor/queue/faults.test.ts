import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prolonged } from '../../../supervisor/queue/faults.ts';
import { dueWindowHolds } from '../../../supervisor/queue/window-holds.ts';
import { ago, NOW } from '../../support/records.ts';

const at = (seconds) => ago(-seconds);
const secondsOf = (time) => time && (Date.parse(time) - NOW) / 1000;
const failureAt = (seconds) => ({
  kind: 'overload',
  since: at(seconds),
  first_at: at(seconds),
  retry_at: at(seconds + 5),
});

test('the back-off doubles, and after ten minutes the hold needs a person', () => {
  const tries = [];
  for (let hold = failureAt(0); hold.retry_at !== null && tries.length < 20; ) {
    tries.push(secondsOf(hold.retry_at));
    hold = prolonged(hold, failureAt(tries.at(-1)), hold.retry_at);
  }
  assert.deepEqual(tries, [5, 10, 20, 40, 80, 160, 320, 600]);
});

test('which failures prolong a hold', () => {
  const old = { ...failureAt(0), since: at(320), retry_at: at(600) };
  const cases = {
    'one beside the first': [failureAt(0), 1, -60, 6],
    'one that took minutes to fail': [old, 800, 600, null],
    'one under a hold that needs a person': [{ ...old, retry_at: null }, 5000, 4000, null],
    'not one that started hours later': [old, 9001, 9000, 9006],
    'not one after resume': [{ ...old, released_at: at(599) }, 601, 600, 606],
  };
  for (const [name, [earlier, failedS, startedS, retryS]] of Object.entries(cases)) {
    const { retry_at } = prolonged(earlier, failureAt(failedS), at(startedS));
    assert.equal(secondsOf(retry_at), retryS, name);
  }
});

test('which usage windows hold the queue, and until when', () => {
  const window = (utilization, resetS) => ({
    ...{ window: 'w', driver: 'claude', utilization },
    resets_at: resetS === null ? null : at(resetS),
  });
  const cases = {
    'no setting': [[window(1, 60)], undefined, []],
    'at the limit': [[window(0.57, 60)], 57, []],
    'past the limit': [[window(0.58, 60)], 57, [60]],
    'unknown use': [[window(null, 60)], 57, []],
    'reset already': [[window(0.9, -1)], 57, []],
    'the later of two': [[window(0.9, 600), window(0.6, 60), window(0.1, 900)], 57, [600]],
    'no reset time': [[window(0.9, null), window(0.9, 60)], 57, [null]],
  };
  for (const [name, [readings, maxPercent, resets]] of Object.entries(cases)) {
    const holds = dueWindowHolds(readings, maxPercent, NOW);
    assert.deepEqual(
      holds.map(({ resets_at }) => secondsOf(resets_at)),
      resets,
      name,
    );
  }
});
