import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import { readBase, updateBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { moveMarker } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { writeStart } from '../../registry/running.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import { changeStamp, statIfPresent } from '../../system/files.ts';
import { isoTime } from '../../system/records.ts';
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
  });
  if (isProbe) {
    const probe = { job: spec.job, started_at: startedAt };
    updateBase(run, spec.base, (base) => ({ ...base, warmth: { ...base.warmth, probe } }));
  }
  moveMarker(run, entry, { stage: 'running' });
}

function headLineage(run: Run, spec: Spec): Lineage {
  const base = readBase(run, spec.base);
  if (!base?.head) throw new Error(`${spec.job} was admitted, but ${spec.base} is not trained.`);
  return { profile: base.profile, parent: base.head, resumes: null };
}
