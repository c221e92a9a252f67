// The agent's transcripts of forks that are done with. They lie among the user's own sessions.

import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import { readBase, readBases } from '../../registry/bases.ts';
import { existingFork } from '../../registry/fork.ts';
import { parentSessionsOf } from '../../registry/history.ts';
import { type LockedRun, withLock } from '../../registry/lock.ts';
import { daysAgo, markTranscriptsFreed } from '../../registry/old-output.ts';
import { isOpen } from '../../registry/open-sessions.ts';
import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readWork } from '../../registry/work.ts';
import { unlessDamaged } from '../../system/records.ts';

const FORKS_PER_LOCK = 100;

interface ForkTranscripts {
  name: string;
  transcripts: { id: string; path: string }[];
}

export interface Freeing {
  /** The forks that this call has cleaned, or in a dry run would have. */
  cleaned: Set<string>;
  olderThanDays: number | undefined;
  isDryRun: boolean;
}

export async function freeTranscripts(run: Run, names: string[], freeing: Freeing) {
  const forks = names.flatMap((name) => {
    const found = unlessDamaged(() => isDone(run, name, freeing) && transcriptsOf(run, name));
    return found && found.length > 0 ? [{ name, transcripts: found }] : [];
  });
  const freed = { forks: 0, bytes: 0 };
  for (let start = 0; start < forks.length; start += FORKS_PER_LOCK) {
    const some = forks.slice(start, start + FORKS_PER_LOCK);
    const released = await withLock(run, (locked) => release(locked, some, freeing));
    freed.forks += released.length;
    for (const { path } of released.flatMap(({ transcripts }) => transcripts)) {
      freed.bytes += removeTranscript(path, freeing.isDryRun);
    }
  }
  return freed;
}

/** Marks the forks whose sessions nothing needs, so that no job or base starts on one afterwards. */
function release(run: LockedRun, forks: ForkTranscripts[], freeing: Freeing): ForkTranscripts[] {
  const needed = sessionsOfBases(run);
  const released = forks.filter(
    ({ name, transcripts }) =>
      isDone(run, name, freeing) && !transcripts.some(({ id }) => needed.has(id)),
  );
  if (!freeing.isDryRun) for (const { name } of released) markTranscriptsFreed(run, name);
  return released;
}

function isDone(run: Run, name: string, { cleaned, olderThanDays = 0 }: Freeing): boolean {
  const result = latestResult(run, name);
  if (!result?.base || result.kind === 'train' || isOpen(run, name)) return false;
  if (Date.parse(result.ended_at) > daysAgo(olderThanDays)) return false;
  const isCleaned = cleaned.has(name) || readWork(run, name)?.state === 'removed';
  return isCleaned || readBase(run, result.base)?.expired === true;
}

/** Only sessions that the fork's own jobs made, and never the one that it branched from. */
function transcriptsOf(run: Run, name: string): ForkTranscripts['transcripts'] {
  const found = new Map<string, string>();
  for (const { start, result } of existingFork(run, name).startedJobs()) {
    const { profile, parent } = start.lineage;
    for (const id of [start.session_id, result?.findings.session?.id]) {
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
      ...parentSessionsOf(run, name),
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
