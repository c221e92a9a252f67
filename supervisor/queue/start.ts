import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import { readBase, updateBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { listMarkers, moveMarker } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { readStart, writeStart } from '../../registry/running.ts';
import { isUpkeep, type Lineage, type Spec } from '../../registry/spec.ts';
import { changeStamp, statIfPresent } from '../../system/files.ts';
import { isoTime, unlessDamaged } from '../../system/records.ts';
import type { Entry } from './entries.ts';

/** Takes a job from the queue. */
export function admit(
  run: LockedRun,
  entry: Entry,
  isProbe: boolean,
  env: NodeJS.ProcessEnv,
): void {
  const { spec } = entry;
  const lineage = spec.lineage ?? headLineage(run, spec);
  const startedAt = isoTime();
  const driver = driverNamed(spec.driver);
  const home = driver.home(env);
  const transcript = lineage.resumes && driver.findTranscript(home, lineage.resumes.id);
  writeStart(run, spec.job, {
    started_at: startedAt,
    lineage,
    session_id: lineage.resumes?.id ?? randomUUID(),
    cwd: spec.worktree ? join(spec.worktree.path, spec.worktree.subfolder) : lineage.profile.cwd,
    note_stamp: changeStamp(run.notePath(spec.name)),
    agent_home: home,
    transcript_offset: (transcript && statIfPresent(transcript)?.size) || 0,
    slot: isUpkeep(spec.kind) ? undefined : lowestFreeSlot(run),
  });
  if (isProbe) {
    const probe = { job: spec.job, started_at: startedAt };
    updateBase(run, spec.base, (base) => ({ ...base, warmth: { ...base.warmth, probe } }));
  }
  moveMarker(run, entry, { stage: 'running' });
}

function lowestFreeSlot(run: LockedRun): number {
  const taken = new Set(
    listMarkers(run, 'running').map(({ job }) => unlessDamaged(() => readStart(run, job))?.slot),
  );
  let slot = 1;
  while (taken.has(slot)) slot++;
  return slot;
}

function headLineage(run: Run, spec: Spec): Lineage {
  const base = readBase(run, spec.base);
  if (!base?.head) throw new Error(`${spec.job} was admitted, but ${spec.base} is not trained.`);
  return { profile: base.profile, parent: base.head, resumes: null };
}
