// Questions about all the jobs of a name that may be a base's. For a fork's, see fork.ts.

import type { Result } from './result.ts';
import { readResult } from './result.ts';
import type { Run } from './run.ts';
import type { Spec } from './spec.ts';
import { isUpkeep, jobsOf, readSpec } from './spec.ts';

/**
 * The successful jobs that made a name's session, latest first, through all that it is a layer on.
 * @param before Leaves out later jobs, which a layer on this session has not seen.
 */
export function historyOf(run: Run, name: string, before?: string): Spec[] {
  const jobs: Spec[] = [];
  for (const job of jobsOf(run, name).toReversed()) {
    const spec = readSpec(run, job);
    const result = spec && !isUpkeep(spec.kind) ? readResult(run, job) : null;
    if (!spec || result?.status !== 'ok' || (before && result.ended_at > before)) continue;
    jobs.push(spec);
    if (isRebase(spec) || spec.kind === 'continue') continue;
    const source = spec.training ? spec.training.provenance.source : (spec.reads_base ?? spec.base);
    return source
      ? [...jobs, ...historyOf(run, source, result.started_at ?? result.ended_at)]
      : jobs;
  }
  return jobs;
}

export function isRebase({ kind, lineage, reads_base }: Spec): boolean {
  return kind === 'train' && lineage === null && reads_base === undefined;
}

/** The ids of the sessions that its jobs branched from. */
export function parentSessionsOf(run: Run, name: string): string[] {
  return jobsOf(run, name).flatMap((job) => readSpec(run, job)?.lineage?.parent?.id ?? []);
}

export function resultsOf(run: Run, name: string): Result[] {
  return jobsOf(run, name).flatMap((job) => readResult(run, job) ?? []);
}
