import { existingFork } from '../../registry/fork.ts';
import { jobId } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import type { Start } from '../../registry/running.ts';
import type { Spec } from '../../registry/spec.ts';
import { readIfPresent } from '../../system/files.ts';
import { PACK_FILE } from './pack.ts';

/** The packed texts that a job's agent is sent before its prompt. */
export function attachmentsOf(run: Run, spec: Spec, start: Start): string[] {
  const inSession = start.base === undefined ? null : jobId(start.base, 1);
  return packJobs(run, spec)
    .filter((job) => job === spec.job || job !== inSession)
    .flatMap((job) => readIfPresent(run.jobPath(job, PACK_FILE)) ?? []);
}

/** The jobs whose packs this one needs beyond its base: its layer's training, and itself. */
export function packJobs(run: Run, spec: Spec): string[] {
  const { job, kind, reads_base: layer } = forkBehind(run, spec);
  // A layer is named after its files, so its first training has the same as any other.
  return kind === 'fork' && layer !== undefined ? [jobId(layer, 1), job] : [job];
}

/** A fork that ended before it had a session is forked again, with the files that it was given. */
function forkBehind(run: Run, spec: Spec): Spec {
  if (spec.kind !== 'continue' || spec.lineage !== null) return spec;
  return existingFork(run, spec.name).task ?? spec;
}
