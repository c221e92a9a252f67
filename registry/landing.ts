// Whether a fork's work has landed, as last seen, so that replies need not start git.
// `merge` and `clean` never trust this: they ask git, and correct it.
import { mkdirSync } from 'node:fs';
import * as v from 'valibot';
import { systemCode } from '../system/errors.ts';
import { listFolder, removeIfPresent, touch } from '../system/files.ts';
import { readRecord, unlessDamaged, writeRecord } from '../system/records.ts';
import { jobId, nameKey } from './names.ts';
import { latestResult, type Result } from './result.ts';
import type { Run } from './run.ts';
import { latestSpec } from './spec.ts';
import { readWork } from './work.ts';

/** `superseded`: a rival attempt has landed. `discarded`: `clean` removed it unmerged. */
export const LandingSchema = v.picklist([
  'merged',
  'unmerged',
  'unchanged',
  'superseded',
  'discarded',
]);
export type Landing = v.InferOutput<typeof LandingSchema>;

const LandingRecordSchema = v.object({
  /** Where its branch stood when `state` was decided. */
  tip: v.string(),
  state: LandingSchema,
  /** Each tip that was squashed, and the commit that holds its work. Git has no such link. */
  squashes: v.array(v.object({ tip: v.string(), commit: v.string() })),
});
export type LandingRecord = v.InferOutput<typeof LandingRecordSchema>;

export function readLanding(run: Run, name: string): LandingRecord | null {
  return unlessDamaged(() => readRecord(landingPath(run, name), LandingRecordSchema));
}

/** How a finished fork's work stands. Null without a worktree, and where it is unknown. */
export function landingOf(run: Run, result: Pick<Result, 'name' | 'files_changed'>) {
  if (result.files_changed === null) return null;
  return readLanding(run, result.name)?.state ?? landingWithoutRecord(run, result);
}

/** For the forks of earlier releases. */
function landingWithoutRecord(
  run: Run,
  { name, files_changed }: Pick<Result, 'name' | 'files_changed'>,
): Landing | null {
  const work = unlessDamaged(() => readWork(run, name));
  if (!work) return null;
  if (files_changed?.length === 0) return 'unchanged';
  if (work.state !== 'removed') return null;
  return work.last_tip === null ? 'discarded' : 'merged';
}

/** Called when a job's work has been saved. A job that moved nothing leaves the state as it is. */
export function noteSavedWork(run: Run, name: string, tip: string, hasChanges: boolean): void {
  if (readLanding(run, name)?.tip === tip) return;
  noteLanding(run, name, tip, hasChanges ? 'unmerged' : 'unchanged');
}

export function noteLanding(run: Run, name: string, tip: string, state: Landing): void {
  const earlier = readLanding(run, name);
  const marker = run.path('index', 'unmerged', nameKey(name));
  if (state === 'unmerged') {
    makeIndex(run);
    touch(marker);
  }
  if (earlier?.tip !== tip || earlier.state !== state) {
    writeRecord(landingPath(run, name), { tip, state, squashes: earlier?.squashes ?? [] });
  }
  if (state !== 'unmerged') removeIfPresent(marker);
}

/** Written before the target moves, and so it proves nothing until a branch holds `commit`. */
export function noteSquash(run: Run, name: string, tip: string, commit: string): void {
  const earlier = readLanding(run, name) ?? { tip, state: 'unmerged', squashes: [] };
  const squashes = [...earlier.squashes, { tip, commit }];
  writeRecord(landingPath(run, name), { ...earlier, squashes });
}

/** The forks whose work waits to be merged, in lower case. It does not grow with history. */
export function unmergedForks(run: Run): string[] {
  return listFolder(run.path('index', 'unmerged'));
}

/** The command that brings finished work closer to landing. Null if none waits. */
export function nextToLand(run: Run): string | null {
  let undecided: string | undefined;
  const seen = new Set<string>();
  for (const name of unmergedForks(run)) {
    if (unlessDamaged(() => latestResult(run, name))?.status !== 'ok') continue;
    const contest = latestSpec(run, name)?.attempt_of;
    if (contest === undefined) return 'merge --all';
    if (seen.has(contest)) undecided ??= contest;
    seen.add(contest);
  }
  if (undecided !== undefined) return `results '${undecided}-*'`;
  return seen.size > 0 ? 'merge --all' : null;
}

/** Not recursive, which would revive a run that has been deleted. */
function makeIndex(run: Run): void {
  try {
    mkdirSync(run.path('index', 'unmerged'));
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}

function landingPath(run: Run, name: string): string {
  return run.jobPath(jobId(name, 1), 'landing.json');
}
