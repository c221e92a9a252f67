// The index of a run. Each job has one empty marker file, which moves from folder to folder and is
// deleted when its result is delivered. So work grows with unfinished jobs, and not with history.

import { existsSync, opendirSync, utimesSync } from 'node:fs';
import { orNull } from '../system/errors.ts';
import {
  changeStamp,
  isFileManagerFile,
  listFolder,
  refresh,
  removeIfPresent,
  rename,
  statIfPresent,
  touch,
} from '../system/files.ts';
import type { LockedRun } from './lock.ts';
import type { Run } from './run.ts';

/** Some file systems keep times in steps of two seconds. */
const CLOCK_STEP_MS = 2500;
const HOUR_MS = 3_600_000;

/** A job with `on_done` gets a second marker, `notifying`, until that command has succeeded. */
export type Stage = 'queued' | 'running' | 'undelivered' | 'notifying';

export interface Marker {
  stage: Stage;
  /** The place in the queue. */
  order: number;
  job: string;
  /** The process that is looking after the job, or that is delivering its result. */
  owner: string;
}

export function listMarkers(run: Run, stage: Stage): Marker[] {
  const markers: Marker[] = [];
  for (const file of listFolder(run.indexPath(stage))) {
    const [order, job, owner] = file.split('~');
    if (job && owner) markers.push({ stage, order: Number(order), job, owner });
  }
  return markers.sort((a, b) => a.order - b.order);
}

/** Safe without the lock: stages are read in the order that jobs move, so none slips past. */
export function unfinishedMarkers(run: Run): Marker[] {
  const queued = listMarkers(run, 'queued');
  const running = listMarkers(run, 'running');
  const started = new Set(running.map(({ job }) => job));
  return queued.filter(({ job }) => !started.has(job)).concat(running);
}

export function findUnfinished(run: Run, job: string): Marker | null {
  const isWanted = (marker: Marker) => marker.job === job;
  return (
    listMarkers(run, 'running').find(isWanted) ?? unfinishedMarkers(run).find(isWanted) ?? null
  );
}

/**
 * A value that differs after any change to the queue. Null while the last change is so recent that
 * the next might get the same time.
 */
export function queueStamp(run: Run): string | null {
  const stats = statIfPresent(run.indexPath('queued'));
  if (!stats || Date.now() - stats.mtimeMs < CLOCK_STEP_MS) return null;
  return `${stats.ino}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

/** Dates the queue's last change back, to a time of its own, so that it has a stamp at once. */
export function markQueueSettled(run: LockedRun): string | null {
  const past = new Date(Date.now() - 2 * CLOCK_STEP_MS - Math.random() * HOUR_MS);
  orNull(() => utimesSync(run.indexPath('queued'), past, past));
  return queueStamp(run);
}

/** Looks at one entry only, since nobody may ever have waited for thousands of results. */
export function hasUndelivered(run: Run): boolean {
  const folder = orNull(() => opendirSync(run.indexPath('undelivered')));
  let first = folder?.readSync();
  while (first && isFileManagerFile(first.name)) first = folder?.readSync();
  folder?.closeSync();
  return Boolean(first);
}

export function isInPlace(run: Run, marker: Marker): boolean {
  return existsSync(markerPath(run, marker));
}

export function createMarker(run: LockedRun, marker: Marker): void {
  touch(markerPath(run, marker));
}

export function moveMarker(
  run: LockedRun,
  marker: Marker,
  change: Partial<Pick<Marker, 'stage' | 'owner'>>,
): Marker {
  const moved = { ...marker, ...change };
  rename(markerPath(run, marker), markerPath(run, moved));
  return moved;
}

export function removeMarker(run: LockedRun, marker: Marker): void {
  removeIfPresent(markerPath(run, marker));
}

/** Jobs that ended other than `ok`, until a wait settles them or a later job mends them. */
export function unsettledFailures(run: Run): string[] {
  return listFolder(run.indexPath('failed'));
}

export function noteFailure(run: LockedRun, job: string): void {
  touch(run.indexPath('failed', job));
}

export function settleFailure(run: LockedRun, job: string): void {
  removeIfPresent(run.indexPath('failed', job));
}

/** Tells supervisors that an orchestrator is still there. */
export function noteContact(run: Run): void {
  orNull(() => refresh(run.indexPath('contact')));
}

/** Only a change of this value means anything, so that a clock jump cannot pass for silence. */
export function contactStamp(run: Run): string | null {
  return changeStamp(run.indexPath('contact'));
}

function markerPath(run: Run, { stage, order, job, owner }: Marker): string {
  return run.indexPath(stage, `${order}~${job}~${owner}`);
}
