import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { jobsOf, readSpec } from '../../registry/spec.ts';
import { unlessDamaged } from '../../system/records.ts';

/**
 * A fork's answer to its task, and then to each `continue`. What it said when forks itself handed
 * it a failed check or a conflict is left out.
 */
export function reportsOf(run: Run, name: string): string[] {
  let reports: string[] = [];
  let isAnswered = false;
  for (const job of jobsOf(run, name)) {
    const spec = unlessDamaged(() => readSpec(run, job));
    const result = unlessDamaged(() => readResult(run, job));
    if (!spec) continue;
    if (spec.retry === null) {
      if (spec.kind === 'fork') reports = [];
      isAnswered = spec.catch_up !== undefined;
    }
    // A job that was cut off has not answered, so its retry does.
    const isComplete = result?.status === 'ok' || result?.reason === 'check_failed';
    if (isAnswered || !isComplete || !result.answer) continue;
    reports.push(result.answer);
    isAnswered = true;
  }
  return reports;
}
