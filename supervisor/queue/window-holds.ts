// `max_window_percent`: the queue waits while a subscription's usage window is too full.

import { addHold, type Hold, removeHolds } from '../../registry/holds.ts';
import type { LockedRun } from '../../registry/lock.ts';
import type { WindowReading } from '../../registry/usage-windows.ts';
import { isoTime } from '../../system/records.ts';

type WindowHold = Extract<Hold, { kind: 'usage_window' }>;

/** For each agent, a hold until the last of its overfull windows resets. */
export function dueWindowHolds(
  readings: WindowReading[],
  maxPercent: number | undefined,
  now: number,
): WindowHold[] {
  if (maxPercent === undefined) return [];
  const resetOf = ({ resets_at }: WindowReading) =>
    resets_at === null ? Number.MAX_SAFE_INTEGER : Date.parse(resets_at);
  const overfull = readings
    .filter((reading) => (reading.utilization ?? 0) > maxPercent / 100 && resetOf(reading) > now)
    .sort((a, b) => resetOf(a) - resetOf(b));
  const lastToReset = new Map(overfull.map((reading) => [reading.driver, reading]));
  return [...lastToReset.values()].map(({ window, utilization, ...source }) => ({
    kind: 'usage_window',
    since: isoTime(now),
    message: `The ${window} window is ${Math.round((utilization ?? 0) * 100)}% full, and --max-window-percent is ${maxPercent}.`,
    ...source,
  }));
}

/** What brings the holds in force into line with the due ones, or null if they agree. */
export function windowHoldChange(
  inForce: Hold[],
  due: WindowHold[],
): ((run: LockedRun) => void) | null {
  const current = inForce.filter((hold) => hold.kind === 'usage_window');
  const isAmong = (holds: WindowHold[], { driver, resets_at }: WindowHold) =>
    holds.some((hold) => hold.driver === driver && hold.resets_at === resets_at);
  const missing = due.find((hold) => !isAmong(current, hold));
  if (missing) return (run) => addHold(run, missing);
  const needless = current.filter((hold) => !isAmong(due, hold));
  if (needless.length === 0) return null;
  return (run) =>
    removeHolds(run, (hold) => hold.kind === 'usage_window' && isAmong(needless, hold));
}
