// What a base was told of the repository, as its trainings recorded it.

import { historyOf, isRebase } from '../../registry/history.ts';
import type { Run } from '../../registry/run.ts';
import type { Spec } from '../../registry/spec.ts';
import { type Manifest, readManifest } from './pack.ts';

/** File systems stamp a write with a clock that lags a little. */
export const STAMP_LAG_MS = 20;

export interface Known {
  /** The digest of each file that was given whole. */
  packed: Map<string, string>;
  /** A file that was last written before this time has been read as it is, if at all. */
  asOf: string | null;
  /** The jobs that made the session, latest first. */
  jobs: Spec[];
}

/** @param before Leaves out later jobs, which a layer on this session has not seen. */
export function knownTo(run: Run, name: string, before?: string): Known {
  const jobs = historyOf(run, name, before);
  const packed = new Map<string, string>();
  for (const { job } of jobs.toReversed()) applyManifest(packed, readManifest(run, job));
  const lastUpdate = jobs.find(isRebase) ?? jobs.at(-1);
  return { packed, asOf: lastUpdate?.created_at ?? null, jobs };
}

/** A file whose `ctime` is earlier is as the base saw it. A session read its files at unknown times. */
export function knownAsOfMs(run: Run, name: string): number {
  const { asOf, jobs } = knownTo(run, name);
  const isAdopted = jobs.some(({ lineage }) => lineage?.parent?.is_users);
  return asOf === null || isAdopted ? 0 : Date.parse(asOf) - STAMP_LAG_MS;
}

export function applyManifest(packed: Map<string, string>, manifest: Manifest): void {
  for (const { path, digest } of manifest) {
    if (digest === null) packed.delete(path);
    else packed.set(path, digest);
  }
}
