// A task is known by its name, base and brief. `redo` may have given a fork several of those.

import { readIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import type { Run } from './run.ts';
import { jobsOf, readSpec } from './spec.ts';

/** The briefs with which a fork has been started from this base. Null for one that is gone. */
export function taskBriefs(run: Run, name: string, base: string): (string | null)[] {
  return jobsOf(run, name).flatMap((job) => {
    const spec = unlessDamaged(() => readSpec(run, job));
    const isTask = spec?.cause?.type === 'task' && spec.base === base;
    return isTask ? [readIfPresent(run.jobPath(job, 'brief.md'))] : [];
  });
}
