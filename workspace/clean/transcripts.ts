// The agent's transcripts of forks that are done with. They lie among the user's own sessions.
import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import { readBase, readBases } from '../../registry/bases.ts';
import { withLock } from '../../registry/lock.ts';
import { daysAgo, markTranscriptsFreed } from '../../registry/old-output.ts';
import { isOpen } from '../../registry/open-sessions.ts';
import { latestResult, readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { jobsOf, latestSpec, readSpec } from '../../registry/spec.ts';
import { readWork } from '../../registry/work.ts';
import { unlessDamaged } from '../../system/records.ts';

export interface Freeing {
  /** The forks that this call has cleaned, or in a dry run would have. */
  cleaned: Set<string>;
  olderThanDays: number | undefined;
  isDryRun: boolean;
}

export async function freeTranscripts(run: Run, names: string[], freeing: Freeing) {
  const freed = { forks: 0, bytes: 0 };
  for (const name of names) {
    const candidates = unlessDamaged(() => isDone(run, name, freeing) && transcriptsOf(run, name));
    if (!candidates || candidates.length === 0) continue;
    // Under the lock, so that no job or base can start on the session meanwhile.
    const isFree = await withLock(run, (locked) => {
      const needed = sessionsOfBases(run);
      const job = latestSpec(run, name)?.job;
      if (!job || !isDone(run, name, freeing)) return false;
      if (candidates.some(({ id }) => needed.has(id))) return false;
      if (!freeing.isDryRun) markTranscriptsFreed(locked, job);
      return true;
    });
    if (!isFree) continue;
    freed.forks++;
    for (const { path } of candidates) freed.bytes += removeTranscript(path, freeing.isDryRun);
  }
  return freed;
}

function isDone(run: Run, name: string, { cleaned, olderThanDays = 0 }: Freeing): boolean {
  const result = latestResult(run, name);
  if (!result?.base || result.kind === 'train' || isOpen(run, name)) return false;
  if (Date.parse(result.ended_at) > daysAgo(olderThanDays)) return false;
  const isCleaned = cleaned.has(name) || readWork(run, name)?.state === 'removed';
  return isCleaned || readBase(run, result.base)?.expired === true;
}

/** Only sessions that the fork's own jobs made, and never the one that it branched from. */
function transcriptsOf(run: Run, name: string): { id: string; path: string }[] {
  const found = new Map<string, string>();
  for (const job of jobsOf(run, name)) {
    const start = readStart(run, job);
    if (!start) continue;
    const { profile, parent } = start.lineage;
    for (const id of [start.session_id, readResult(run, job)?.findings.session?.id]) {
      if (id === undefined || id === parent?.id || found.has(id)) continue;
      const path = driverNamed(profile.driver).findTranscript(start.agent_home, id);
      if (path !== null) found.set(id, path);
    }
  }
  return [...found].map(([id, path]) => ({ id, path }));
}

/** A base may have been trained from a fork, and on Codex its transcript only refers to that one. */
function sessionsOfBases(run: Run): Set<string | undefined> {
  const bases = readBases(run, (error) => {
    throw error;
  });
  return new Set(
    bases.flatMap(({ name, head, provenance }) => [
      head?.id,
      provenance.session,
      ...jobsOf(run, name).map((job) => readSpec(run, job)?.lineage?.parent?.id),
    ]),
  );
}

/** Returns its size. Claude Code keeps subagents and long tool results in a folder beside it. */
function removeTranscript(path: string, isDryRun: boolean): number {
  const paths = new Set([path, path.replace(/\.jsonl$/, '')]);
  const bytes = [...paths].reduce((sum, one) => sum + sizeOf(one), 0);
  if (isDryRun) return bytes;
  for (const one of paths) rmSync(one, { recursive: true, force: true });
  return bytes;
}

function sizeOf(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return readdirSync(path).reduce((sum, entry) => sum + sizeOf(join(path, entry)), 0);
}
