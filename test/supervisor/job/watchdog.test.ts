import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { watchdogVerdict } from '../../../supervisor/job/watchdog.ts';
import { Stopwatch } from '../../../system/clock.ts';
import { holds } from '../../support/properties.ts';

const seconds = fc.integer({ min: 1, max: 50 });
const readings = fc.record({
  ageS: seconds,
  deadlineS: seconds,
  quietS: seconds,
  unattendedS: seconds,
});
const limits = fc.record({
  stall_after_s: seconds,
  orphan_after_s: seconds,
  unattended: fc.boolean(),
});

test('a job is ended exactly when it has passed a limit, and for one that it has passed', () => {
  holds(readings, limits, (read, limit) => {
    const passed = [
      read.ageS >= read.deadlineS && 'timeout',
      read.quietS >= limit.stall_after_s && 'stalled',
      read.unattendedS >= limit.orphan_after_s && !limit.unattended && 'orphaned',
    ].filter(Boolean);
    const verdict = watchdogVerdict(read, limit);
    assert.ok(verdict ? passed.includes(verdict.reason ?? verdict.status) : passed.length === 0);
  });
});

test('the stopwatch counts every tick, and no suspend', () => {
  const gap = fc.oneof(fc.integer({ min: 0, max: 2 }), fc.integer({ min: 60, max: 1e6 }));
  holds(fc.array(gap), (gaps) => {
    let now = 0;
    const stopwatch = new Stopwatch({ clock: () => now });
    for (const length of gaps) {
      now += length;
      stopwatch.read();
    }
    assert.equal(
      stopwatch.read(),
      gaps.filter((length) => length <= 2).reduce((a, b) => a + b, 0),
    );
  });
});

test('a jump of the wall clock does not move the stopwatch', (t) => {
  const stopwatch = new Stopwatch();
  t.mock.method(Date, 'now', () => 4e12);
  assert.ok(stopwatch.read() < 5);
});
