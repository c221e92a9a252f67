// How full a subscription's usage windows are, as the run's jobs last reported them.

import * as v from 'valibot';
import { removeIfPresent } from '../system/files.ts';
import { readDisposable, writeDisposable } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import { type LimitWindow, LimitWindowSchema } from './progress.ts';
import type { Run } from './run.ts';
import type { Spec } from './spec.ts';

const ReadingSchema = v.object({
  ...LimitWindowSchema.entries,
  job: v.string(),
  driver: v.string(),
  billing_path: v.string(),
});
export type WindowReading = v.InferOutput<typeof ReadingSchema>;

const FileSchema = v.object({ readings: v.array(ReadingSchema) });

export function readWindows(run: Run): WindowReading[] {
  return readDisposable(filePath(run), FileSchema)?.readings ?? [];
}

export function noteWindows(run: LockedRun, spec: Spec, windows: LimitWindow[]): void {
  if (windows.length === 0) return;
  const source = { job: spec.job, driver: spec.driver, billing_path: spec.billing.path };
  const latest = new Map<string, WindowReading>();
  for (const reading of [...readWindows(run), ...windows.map((one) => ({ ...one, ...source }))]) {
    const key = `${reading.driver} ${reading.window}`;
    const known = latest.get(key);
    if (!known || !isOutdated(reading, known)) latest.set(key, reading);
  }
  writeDisposable(filePath(run), { readings: [...latest.values()] });
}

export function forgetWindows(run: LockedRun): void {
  removeIfPresent(filePath(run));
}

/** Jobs report out of order, but a window only fills until it resets. */
function isOutdated(reading: WindowReading, known: WindowReading): boolean {
  if (reading.resets_at === null || known.resets_at === null) return false;
  if (reading.resets_at !== known.resets_at) return reading.resets_at < known.resets_at;
  return (reading.utilization ?? 0) < (known.utilization ?? 0);
}

function filePath(run: Run): string {
  return run.indexPath('windows.json');
}
