import type { LockedRun } from '../../registry/lock.ts';
import {
  createMarker,
  listMarkers,
  removeMarker,
  unfinishedMarkers,
} from '../../registry/markers.ts';
import { jobId, nameKey } from '../../registry/names.ts';
import { readSlots } from '../../registry/pool.ts';
import { countJobs, type Spec, stageJob } from '../../registry/spec.ts';
import { isoTime } from '../../system/records.ts';

type Essentials = 'name' | 'base' | 'kind' | 'driver' | 'settings' | 'billing';

export interface Submission {
  spec: Pick<Spec, Essentials> &
    Partial<Omit<Spec, Essentials | 'job' | 'created_at' | 'training'>>;
  /** It names the job, which has no id until it is queued. */
  training?(job: string): Spec['training'];
  brief: string;
  /** Further files of the job's folder, by name. */
  files?: Record<string, string>;
}

/** What a command wants queued. */
export interface JobPlan {
  /** Runs under the run's lock, so what it checks still holds when the jobs are made. */
  submissions(run: LockedRun): Submission[];
  /** Runs once the jobs are written, and before any can start. */
  beforeStart?(run: LockedRun, specs: Spec[]): void;
}

const UNSET = {
  worktree: null,
  after: [],
  images: [],
  launched_from: null,
  lineage: null,

  cause: null,
  given: {},
  parents: [],
  forced: false,
  head_at_launch: null,
  warm_until_at_launch: null,
};

/**
 * Queues jobs, at most one for each name.
 * @param chooseOwner Called once all are written, so that a failure leaves no process behind.
 */
export function enqueue(
  run: LockedRun,
  submissions: Submission[],
  chooseOwner: (specs: Spec[]) => string,
): Spec[] {
  const staged: { spec: Spec; folder: ReturnType<typeof stageJob> }[] = [];
  try {
    for (const { spec: given, training, brief, files } of submissions) {
      const job = jobId(given.name, countJobs(run, given.name) + 1);
      const spec = {
        job,
        created_at: isoTime(),
        ...UNSET,
        ...given,
        training: training?.(job) ?? null,
      };
      staged.push({ spec, folder: stageJob(run, spec, { 'brief.md': brief, ...files }) });
    }
    const specs = staged.map(({ spec }) => spec);
    const owner = chooseOwner(specs);
    dropStaleMarkers(run, new Set(specs.map(({ job }) => nameKey(job))));

    const holders = new Set(readSlots(run).map(({ holder }) => holder));
    let order = unfinishedMarkers(run).reduce((last, marker) => Math.max(last, marker.order), 0);
    for (const { spec, folder } of staged) {
      // Behind a long queue, every fork that waits for a retry or a review would need a slot.
      const place = holders.has(spec.name) ? 0 : ++order;
      // The marker comes first: one without a job is cleared away, but a job without one is lost.
      createMarker(run, { stage: 'queued', order: place, job: spec.job, owner });
      folder.publish();
    }
    return specs;
  } catch (error) {
    for (const { folder } of staged) folder.discard();
    throw error;
  }
}

/** A launcher that died between a marker and its job has left the marker for an id still free. */
function dropStaleMarkers(run: LockedRun, freeIds: Set<string>): void {
  for (const marker of listMarkers(run, 'queued')) {
    if (freeIds.has(nameKey(marker.job))) removeMarker(run, marker);
  }
}
