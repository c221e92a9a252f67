// What `kill` and `expire` set out to end, so that it is ended even if they are killed half way.

import * as v from 'valibot';
import { removeIfPresent } from '../system/files.ts';
import { readDisposable, writeRecord } from '../system/records.ts';
import type { LockedRun } from './lock.ts';
import { unfinishedMarkers } from './markers.ts';
import { EndingSchema } from './result.ts';
import type { Run } from './run.ts';

const KillRequestSchema = v.object({
  /** The command that is carrying it out. */
  owner: v.string(),
  jobs: v.array(v.string()),
  ending: EndingSchema,
});
export type KillRequest = v.InferOutput<typeof KillRequestSchema>;

const FileSchema = v.object({ requests: v.array(KillRequestSchema) });

export function readKillRequests(run: Run): KillRequest[] {
  return readDisposable(filePath(run), FileSchema)?.requests ?? [];
}

export function addKillRequest(run: LockedRun, request: KillRequest): void {
  writeRecord(filePath(run), { requests: [...readKillRequests(run), request] });
}

/** Forgets the requests whose jobs have all ended. */
export function pruneKillRequests(run: LockedRun): void {
  const unfinished = new Set(unfinishedMarkers(run).map(({ job }) => job));
  const requests = readKillRequests(run).filter(({ jobs }) =>
    jobs.some((job) => unfinished.has(job)),
  );
  if (requests.length > 0) writeRecord(filePath(run), { requests });
  else removeIfPresent(filePath(run));
}

function filePath(run: Run): string {
  return run.indexPath('kills.json');
}
