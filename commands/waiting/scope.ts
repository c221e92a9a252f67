import { listMarkers, type Marker, unsettledFailures } from '../../registry/markers.ts';
import { nameOf } from '../../registry/names.ts';
import { NOBODY, ownerCheck } from '../../registry/owners.ts';
import { hasResult, readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { selectJob } from '../../registry/select.ts';
import { latestSpec } from '../../registry/spec.ts';
import { unlessDamaged } from '../../system/records.ts';

/** The jobs that one wait is about. */
export interface Scope {
  includes(job: string): boolean;
  /** How many results there are to return, given the jobs in scope that are unfinished. */
  countResults(unfinished: Marker[]): number;
  /** The jobs to return, finished ones first. */
  jobs(unfinished: Marker[]): string[];
  /** The failures that decide the exit code. */
  failures(returned: string[], mode: 'all' | 'any'): string[];
  /** Of the forks that this wait has seen unfinished, the failures that another wait has settled. */
  settledElsewhere(awaited: Set<string>, mode: 'all' | 'any'): string[];
  /** Whether this wait has judged a failure, so that it counts for no later one. */
  settles(job: string, mode: 'all' | 'any', unfinished: Marker[]): boolean;
}

/** Results that nobody is delivering. The claim of a wait that died has lapsed. */
export function claimableResults(run: Run): Marker[] {
  const isAlive = ownerCheck(run);
  return listMarkers(run, 'undelivered').filter(({ owner }) => owner === NOBODY || !isAlive(owner));
}

export function wholeRun(run: Run): Scope {
  return {
    includes: () => true,
    countResults: () => claimableResults(run).length,
    jobs: () => claimableResults(run).map(({ job }) => job),
    failures(returned, mode) {
      const failures = unsettledFailures(run);
      const wanted = new Set(returned);
      return mode === 'all' ? failures : failures.filter((job) => wanted.has(job));
    },
    settledElsewhere(awaited, mode) {
      if (mode === 'any') return [];
      const unsettled = new Set(unsettledFailures(run));
      return [...awaited]
        .flatMap((name) => unlessDamaged(() => latestSpec(run, name)) ?? [])
        .filter(({ job, cause }) => cause !== null && !unsettled.has(job) && hasFailed(run, job))
        .map(({ job }) => job);
    },
    settles: (_job, mode, unfinished) => mode === 'all' && unfinished.length === 0,
  };
}

/** A bare name also covers what follows its job: a fork's retries, or a base's seal. */
export function namedJobs(run: Run, selectors: string[]): Scope {
  const wanted = new Set(selectors);
  const pendingIn = (unfinished: Marker[]) =>
    new Set(unfinished.flatMap(({ job }) => [job, nameOf(job)]));
  const finished = (unfinished: Marker[]) => {
    const pending = pendingIn(unfinished);
    return [...wanted].filter((selector) => !pending.has(selector));
  };
  return {
    includes: (job) => wanted.has(job) || wanted.has(nameOf(job)),
    countResults: (unfinished) => finished(unfinished).length,
    jobs(unfinished) {
      const inOrder = new Set([...finished(unfinished), ...wanted]);
      return [...new Set([...inOrder].map((selector) => selectJob(run, selector, 'whole')))];
    },
    failures: (returned) => returned.filter((job) => hasFailed(run, job)),
    settledElsewhere: () => [],
    settles: (job, _mode, unfinished) =>
      wanted.has(job) || (wanted.has(nameOf(job)) && !pendingIn(unfinished).has(nameOf(job))),
  };
}

/** A result that cannot be read is no success. */
function hasFailed(run: Run, job: string): boolean {
  return hasResult(run, job) && unlessDamaged(() => readResult(run, job))?.status !== 'ok';
}
