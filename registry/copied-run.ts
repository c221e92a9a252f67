// Makes a copy of a run into a run of its own. Its forks' worktrees, sessions and processes are the
// original's, and so is what has been spent, so the copy keeps only its settings and bases.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeIfPresent } from '../system/files.ts';
import { unlessDamaged, writeRecord } from '../system/records.ts';
import { readBases, writeBase } from './bases.ts';
import type { LockedRun } from './lock.ts';
import { nameKey, nameOf } from './names.ts';
import { readResult } from './result.ts';
import { jobsOf } from './spec.ts';

/** It can be repeated. */
export function keepOnlyBases(run: LockedRun): void {
  const kept = new Set<string>();
  for (const base of readBases(run)) {
    if (base.head === null) {
      remove(run.path('bases', `${nameKey(base.name)}.json`));
      continue;
    }
    const warmth = { ...base.warmth, probe: null };
    writeBase(run, { ...base, warmth, pending: null, keep_warm: null });
    keepFinishedJobs(run, base.name);
    kept.add(nameKey(base.name));
  }

  for (const job of listFolder(run.path('jobs'))) {
    if (!kept.has(nameOf(job))) remove(run.path('jobs', job));
  }
  for (const folder of ['notes', 'staging', 'worktrees']) empty(run.path(folder));
  for (const entry of listFolder(run.indexPath())) {
    if (entry.endsWith('.json')) remove(run.indexPath(entry));
    else if (entry !== 'lock') empty(run.indexPath(entry));
  }
  for (const file of ['ledger.jsonl', 'holds.json']) removeIfPresent(run.path(file));
}

/** Only up to the first unfinished one, since a name's jobs are numbered without a gap. */
function keepFinishedJobs(run: LockedRun, name: string): void {
  const jobs = jobsOf(run, name);
  for (const [index, job] of jobs.entries()) {
    const result = unlessDamaged(() => readResult(run, job));
    if (!result) {
      for (const later of jobs.slice(index).toReversed()) remove(run.jobPath(later));
      return;
    }
    writeRecord(run.jobPath(job, 'result.json'), { ...result, cost_usd: 0 });
  }
}

function empty(folder: string): void {
  for (const entry of listFolder(folder)) remove(join(folder, entry));
}

function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}
