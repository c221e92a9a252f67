// Whether a fork's work has landed, as last seen, so that replies need not start git.
// `merge` and `clean` never trust this: they ask git, and correct it.

import { mkdirSync } from 'node:fs';
import * as v from 'valibot';
import { systemCode } from '../system/errors.ts';
import { listFolder, removeIfPresent, touch } from '../system/files.ts';
import { isoTime, readRecord, TimeSchema, unlessDamaged, writeRecord } from '../system/records.ts';
import { attemptsIn, rivalsOf } from './attempts.ts';
import { droppedTest } from './dropped.ts';
import { jobId, nameKey } from './names.ts';
import { latestResult, type Result } from './result.ts';
import type { Run } from './run.ts';
import { liftLanding, lowerLanding } from './version-1.ts';
import { readWork } from './work.ts';

/** `superseded`: a rival attempt has landed. `discarded`: `clean` removed it unmerged. */
export const LandingSchema = v.picklist([
  'merged',
  'unmerged',
  'unchanged',
  'superseded',
  'discarded',
  'dropped',
]);
export type Landing = v.InferOutput<typeof LandingSchema>;

/** One time that `merge` put a fork's change on a branch. */
const LandedSchema = v.object({
  tip: v.string(),
  /** The commit that holds the work up to that tip. */
  commit: v.string(),
  branch: v.nullable(v.string()),
  at: v.nullable(TimeSchema),
  /** What the commit has from a person and not from the fork, so that a rebuild keeps it. */
  edited: v.optional(v.array(v.picklist(['files', 'message'])), []),
});
export type LandedTip = v.InferOutput<typeof LandedSchema>;
export type Edit = LandedTip['edited'][number];
type NewLanding = Pick<LandedTip, 'tip' | 'commit' | 'branch'> & { edited?: Edit[] };

/** Stands for the branch in a landing by `--apply`. No branch has a space in its name. */
export const WORKING_TREE = 'the working tree';

const LandingRecordSchema = v.object({
  /** Where its branch stood when `state` was decided. */
  tip: v.string(),
  state: LandingSchema,
  landings: v.array(LandedSchema),
});
export type LandingRecord = v.InferOutput<typeof LandingRecordSchema>;

export function readLanding(run: Run, name: string): LandingRecord | null {
  return unlessDamaged(() => readRecord(landingPath(run, name), LandingRecordSchema, liftLanding));
}

function writeLanding(run: Run, name: string, record: LandingRecord): void {
  writeRecord(
    landingPath(run, name),
    run.inFormat(record, () => lowerLanding(run, name, record)),
  );
}

/** When `merge` last landed the fork. Null if it never has. */
export function landedAt(run: Run, name: string): string | null {
  return readLanding(run, name)?.landings.at(-1)?.at ?? null;
}

/** How a finished fork's work stands. Null without a worktree, and where it is unknown. */
export function landingOf(run: Run, result: Pick<Result, 'name' | 'files_changed'>) {
  if (result.files_changed === null) return null;
  const state = readLanding(run, result.name)?.state ?? null;
  return state === 'unmerged' && droppedTest(run)(result.name) ? 'dropped' : state;
}

/** Called when a job's work has been saved. A job that moved nothing leaves the state as it is. */
export function noteSavedWork(run: Run, name: string, tip: string, hasChanges: boolean): void {
  const earlier = readLanding(run, name);
  // Undoing what has landed leaves no change, and yet that has to land too.
  const waits = hasChanges || earlier?.state === 'merged';
  if (earlier?.tip !== tip) noteLanding(run, name, tip, waits ? 'unmerged' : 'unchanged');
}

export function noteLanding(run: Run, name: string, tip: string, found: Landing): void {
  const isLate = found === 'unmerged' && rivalsOf(run, name).some((one) => isMerged(run, one));
  const state = isLate ? 'superseded' : found;
  const earlier = readLanding(run, name);
  const marker = run.indexPath('unmerged', nameKey(name));
  if (state === 'unmerged') {
    makeIndex(run);
    touch(marker);
  }
  const isNews = earlier?.tip !== tip || earlier.state !== state;
  if (isNews) writeLanding(run, name, { landings: [], ...earlier, tip, state });
  if (state !== 'unmerged') removeIfPresent(marker);
  if (isNews && [state, earlier?.state].includes('merged')) reviseRivals(run, name);
}

function reviseRivals(run: Run, name: string): void {
  for (const rival of rivalsOf(run, name)) {
    const record = readLanding(run, rival);
    if (record?.state !== 'unmerged' && record?.state !== 'superseded') continue;
    if (unlessDamaged(() => readWork(run, rival))?.state === 'removed') continue;
    noteLanding(run, rival, record.tip, 'unmerged');
  }
}

function isMerged(run: Run, name: string): boolean {
  return readLanding(run, name)?.state === 'merged';
}

/** Written before the target moves, so it proves nothing until a branch holds its commit. */
export function noteMerge(run: Run, name: string, landed: NewLanding): void {
  const earlier = readLanding(run, name) ?? { tip: landed.tip, state: 'unmerged', landings: [] };
  const landings = [...earlier.landings, { ...landed, edited: landed.edited ?? [], at: isoTime() }];
  writeLanding(run, name, { ...earlier, landings });
}

/** Returns whether there were any. */
export function forgetLandings(
  run: Run,
  name: string,
  isChosen: (landed: LandedTip) => boolean,
): boolean {
  const record = readLanding(run, name);
  if (!record?.landings.some(isChosen)) return false;
  writeLanding(run, name, { ...record, landings: record.landings.filter((one) => !isChosen(one)) });
  return true;
}

/** The forks whose work waits to be merged, in lower case. It does not grow with history. */
export function unmergedForks(run: Run): string[] {
  const isDropped = droppedTest(run);
  return listFolder(run.indexPath('unmerged')).filter((name) => !isDropped(name));
}

/** The attempts that are `ok` or still may be, and that have not been discarded. */
export function contenders(run: Run, contest: string): string[] {
  return attemptsIn(run, contest).filter((name) => {
    const status = unlessDamaged(() => latestResult(run, name))?.status ?? 'ok';
    return status === 'ok' && unlessDamaged(() => readWork(run, name))?.state !== 'removed';
  });
}

/** Not recursive, which would revive a run that has been deleted. */
function makeIndex(run: Run): void {
  try {
    mkdirSync(run.indexPath('unmerged'));
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}

function landingPath(run: Run, name: string): string {
  return run.jobPath(jobId(name, 1), 'landing.json');
}
