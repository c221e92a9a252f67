import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { withLock } from '../../../registry/lock.ts';
import { listMarkers, removeMarker } from '../../../registry/markers.ts';
import { self } from '../../../registry/owners.ts';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { Run } from '../../../registry/run.ts';
import { jobSettingsOf } from '../../../registry/settings.ts';
import { enqueue } from '../../../supervisor/plan/submit.ts';
import { planQueue } from '../../../supervisor/queue/admission.ts';
import { frontOf, QueueFront } from '../../../supervisor/queue/front.ts';
import { aBase, ago, anEntry, NOW } from '../../support/records.ts';

const billing = { path: 'api_key', endpoint: null, account: null };

test('the front of a queue gets the plan that the whole queue would', () => {
  const task = fc.record({
    base: fc.constantFrom('api', 'api', 'web'),
    settings: fc.record({ remote: fc.constantFrom(false, false, true) }),
    parent: fc.oneof({ arbitrary: fc.constant(null), weight: 6 }, fc.nat(60)),
    cause: fc.constantFrom(null, null, null, null, { type: 'retry', not_before: ago(-5) }),
  });
  const holds = fc.subarray([{ kind: 'cache_misses', base: 'api' }]);
  const tasks = fc.array(task, { maxLength: 60, size: 'max' });
  fc.assert(
    fc.property(tasks, holds, (tasks, holds) => {
      const queued = tasks.map(({ parent, ...spec }, index) =>
        anEntry(`t${index}`, { ...spec, billing, after: parent === null ? [] : [`t${parent}`] }),
      );
      const plan = (entries) =>
        planQueue({
          ...{ now: NOW, entries, holds, endedHolds: [], prices: BUILT_IN_PRICES },
          ...{ bases: [aBase(), aBase({}, { name: 'web' })], freeSlots: 3, freeRemoteSlots: 2 },
          hasSucceeded: () => true,
        });
      assert.deepEqual(plan(frontOf(queued, 3)), plan(queued));
    }),
  );
});

test('a long queue is read by its front, which shows every change at once', async (t) => {
  const run = new Run(mkdtempSync(join(tmpdir(), 'forks-')));
  t.after(() => rmSync(run.dir, { recursive: true }));
  run.create();
  const fork = (name, base = 'api') => ({
    spec: { name, base, kind: 'fork', driver: 'claude', settings: jobSettingsOf({}), billing },
    brief: '',
  });
  const forks = Array.from({ length: 200 }, (_, index) => fork(`t${index}`));
  const queue = new QueueFront(run);
  const names = () => queue.read(4).entries.map(({ spec }) => spec.name);

  await withLock(run, (locked) => {
    enqueue(locked, forks, self);
    for (let index = 0; index < 80; index++) {
      assert.ok(names().length < 50);
      assert.deepEqual(
        names().slice(0, 4),
        [0, 1, 2, 3].map((more) => `t${index + more}`),
      );
      const [first] = listMarkers(locked, 'queued');
      removeMarker(locked, first);
      queue.noteStarts(locked, [first.job]);
    }
    enqueue(locked, [fork('late', 'web')], self);
    assert.ok(names().includes('late'));
  });
});
