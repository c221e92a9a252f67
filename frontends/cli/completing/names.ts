import { dirname } from 'node:path';
import * as v from 'valibot';
import { openRun } from '../../../commands/core/open-run.ts';
import { readBases } from '../../../registry/bases.ts';
import { unfinishedMarkers } from '../../../registry/markers.ts';
import { NameSchema, nameOf } from '../../../registry/names.ts';
import type { Run } from '../../../registry/run.ts';
import { existingName } from '../../../registry/select.ts';
import { listFolder } from '../../../system/files.ts';

export type NameKind = 'run' | 'base' | 'fork' | 'unfinished' | 'any';

/** The names of one kind in a run, or none if the run cannot be read. */
export async function namesIn(given: string | undefined, kind: NameKind): Promise<string[]> {
  try {
    // It reads as a fork does, so that pressing Tab adopts nothing and keeps no job alive.
    const env = { ...process.env, FORKS_CHILD: 'completion' };
    const chosen = kind === 'run' ? 'default' : given;
    const { run } = await openRun({ run: chosen }, { cwd: process.cwd(), env, stdin: null });
    // The shell inserts a candidate unquoted, and a folder can be called anything.
    return [...new Set(namesOf(run, kind))].filter((name) => v.is(NameSchema, name)).sort();
  } catch {
    return [];
  }
}

function namesOf(run: Run, kind: NameKind): string[] {
  if (kind === 'run') return listFolder(dirname(run.dir));
  if (kind === 'unfinished') return unfinishedMarkers(run).map(({ job }) => nameOf(job));
  const bases = readBases(run).map(({ name }) => name);
  if (kind === 'base') return bases;
  const names = listFolder(run.path('jobs'))
    .filter((job) => job.endsWith('.1'))
    .flatMap((job) => existingName(run, nameOf(job)) ?? []);
  return kind === 'fork' ? names.filter((name) => !bases.includes(name)) : names;
}
