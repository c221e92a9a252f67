import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { driverNamed } from '../../drivers/catalog.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import { readBase, updateBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { listMarkers, moveMarker } from '../../registry/markers.ts';
import type { Run } from '../../registry/run.ts';
import { readStart, writeStart } from '../../registry/running.ts';
import { findSign } from '../../registry/signs.ts';
import { isRemote, isUpkeep, type Lineage } from '../../registry/spec.ts';
import { changeStamp, statIfPresent } from '../../system/files.ts';
import { isExecutable } from '../../system/programs/resolve.ts';
import { isoTime, unlessDamaged } from '../../system/records.ts';
import { baseToRead } from '../bases/layers.ts';
import type { Entry } from './entries.ts';
import { holdForMissingProgram, noteStart } from './faults.ts';

/** Takes a job from the queue, unless its agent's program is away. Returns whether it did. */
export function admit(
  run: LockedRun,
  entry: Entry,
  isProbe: boolean,
  env: NodeJS.ProcessEnv,
): boolean {
  const { spec } = entry;
  const baseName = baseToRead(spec, (name) => unlessDamaged(() => readBase(run, name)));
  const lineage = spec.lineage ?? headLineage(run, spec.job, baseName);
  const program = binaryOf(lineage.profile, env);
  if (!isRemote(spec) && !isExecutable(program)) {
    holdForMissingProgram(run, spec, program);
    return false;
  }

  const startedAt = isoTime();
  const driver = driverNamed(spec.driver);
  const home = driver.home(agentEnv(lineage.profile, env));
  const transcript = lineage.resumes && driver.findTranscript(home, lineage.resumes.id);
  writeStart(run, spec.job, {
    started_at: startedAt,
    base: baseName,
    lineage,
    session_id: lineage.resumes?.id ?? randomUUID(),
    cwd: spec.worktree ? join(spec.worktree.path, spec.worktree.subfolder) : lineage.profile.cwd,
    note_stamp: changeStamp(run.notePath(spec.name)),
    agent_home: home,
    transcript_offset: (transcript && statIfPresent(transcript)?.size) || 0,
    slot: isUpkeep(spec.kind) ? undefined : lowestFreeSlot(run),
    environment: findSign(run, entry.owner)?.environment ?? undefined,
  });
  if (isProbe) {
    const probe = { job: spec.job, started_at: startedAt };
    updateBase(run, baseName, (base) => ({ ...base, warmth: { ...base.warmth, probe } }));
  }
  noteStart(run, spec);
  moveMarker(run, entry, { stage: 'running' });
  return true;
}

function lowestFreeSlot(run: LockedRun): number {
  const taken = new Set(
    listMarkers(run, 'running').map(({ job }) => unlessDamaged(() => readStart(run, job))?.slot),
  );
  let slot = 1;
  while (taken.has(slot)) slot++;
  return slot;
}

function headLineage(run: Run, job: string, name: string): Lineage {
  const base = readBase(run, name);
  if (!base?.head) throw new Error(`${job} was admitted, but ${name} is not trained.`);
  return { profile: base.profile, parent: base.head, resumes: null };
}
