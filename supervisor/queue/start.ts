import { randomUUID } from 'node:crypto';
import { driverNamed } from '../../drivers/catalog.ts';
import { readBase, updateBase } from '../../registry/bases.ts';
import { changeStamp } from '../../registry/files.ts';
import { moveMarker } from '../../registry/markers.ts';
import { isoTime } from '../../registry/records.ts';
import type { Run } from '../../registry/run.ts';
import { writeStart } from '../../registry/running.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import type { Entry } from './entries.ts';

/** Takes a job from the queue. Call with the run's lock held. */
export function admit(run: Run, entry: Entry, isProbe: boolean, env: NodeJS.ProcessEnv): void {
  const { spec } = entry;
  const lineage = spec.lineage ?? headLineage(run, spec);
  const startedAt = isoTime();
  writeStart(run, spec.job, {
    started_at: startedAt,
    lineage,
    session_id: lineage.resumes?.id ?? randomUUID(),
    cwd: lineage.profile.cwd,
    note_stamp: changeStamp(run.notePath(spec.name)),
    agent_home: driverNamed(spec.driver).home(env),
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
