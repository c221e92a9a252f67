import { existsSync } from 'node:fs';
import { ForksError } from '../system/errors.ts';
import { listFolder, removeIfPresent, statIfPresent, touch } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import { listMarkers, unfinishedMarkers } from './markers.ts';
import { readResult } from './result.ts';
import type { Run } from './run.ts';
import { STEP_NAMES } from './running.ts';
import { latestSpec } from './spec.ts';

const TRANSCRIPTS_FREED = 'transcripts-freed';
const DAY_MS = 24 * 60 * 60_000;
const RAW_FILES = STEP_NAMES.flatMap((step) => [`${step}.out`, `${step}.err`]);

/** Deletes what the programs of long-finished jobs printed. Results and the ledger stay. */
export function removeOldOutput(run: Run, days: number, isDryRun: boolean) {
  const cutoff = daysAgo(days);
  const markers = [...unfinishedMarkers(run), ...listMarkers(run, 'notifying')];
  const inUse = new Set(markers.map(({ job }) => job));
  const freed = { jobs: 0, bytes: 0 };
  for (const job of listFolder(run.path('jobs'))) {
    const result = unlessDamaged(() => readResult(run, job));
    if (!result || inUse.has(result.job) || Date.parse(result.ended_at) > cutoff) continue;

    const paths = RAW_FILES.map((file) => run.jobPath(job, file));
    const bytes = paths.reduce((sum, path) => sum + (statIfPresent(path)?.size ?? 0), 0);
    if (!isDryRun) for (const path of paths) removeIfPresent(path);
    if (bytes > 0) freed.jobs++;
    freed.bytes += bytes;
  }
  return freed;
}

export function daysAgo(days: number): number {
  return Date.now() - days * DAY_MS;
}

/** On the fork's latest job, so that a new start under the same name is not affected. */
export function markTranscriptsFreed(run: LockedRun, name: string): void {
  const spec = latestSpec(run, name);
  if (spec) touch(run.jobPath(spec.job, TRANSCRIPTS_FREED));
}

export function assertHasTranscript(run: Run, name: string): void {
  const spec = latestSpec(run, name);
  if (!spec || !existsSync(run.jobPath(spec.job, TRANSCRIPTS_FREED))) return;
  throw new ForksError(
    'transcript_freed',
    `The conversation of ${name} was deleted by \`forks clean --transcripts\`.`,
    `Start a new fork, and hand it this one's answer with --with-results ${name}.`,
  );
}
