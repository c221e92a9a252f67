// Rewrites the absolute paths in a run's records. It goes by values, and knows no record's shape.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { listFolder, readIfPresent, replaceDurably } from '../system/files.ts';
import { parseJson } from '../system/records.ts';
import { isWithin } from './checkout.ts';
import type { LockedRun } from './lock.ts';
import { type Place, placeOf } from './origin.ts';

export interface Move {
  from: string;
  to: string;
  /** Only some of what was in `from` may have moved, so each path is looked for. */
  isPartial?: boolean;
}

/** The fields that hold what an agent or a check wrote. */
const QUOTED_FIELDS = ['answer', 'output'];
/** How a permission rule begins when it names an absolute path, as in `Read(//etc/**)`. */
const RULE_START = /^\w+\(\/(?=\/)/;

/** What must have moved for a run to get from there to `dir`, innermost first. */
export function movesBetween(former: Place, dir: string): Move[] {
  const moves: Move[] = [{ from: former.dir, to: dir }];
  const [from, to] = [former.project, placeOf(dir).project];
  if (from !== null && to !== null && from !== to) {
    const isSameRoute = relative(from, former.dir) === relative(to, dir);
    if (isSameRoute || !existsSync(from)) moves.push({ from, to });
  }
  return [...moves, outermostMove(former.dir, dir)];
}

/** A home folder that is renamed takes the worktrees and the agent's sessions along. */
function outermostMove(from: string, to: string): Move {
  const hasSameName = basename(from) === basename(to) && basename(from) !== '';
  return hasSameName ? outermostMove(dirname(from), dirname(to)) : { from, to, isPartial: true };
}

/** It can be repeated. */
export function relocateRecords(run: LockedRun, moves: Move[]): void {
  const jobFolders = listFolder(run.path('jobs')).map((job) => run.path('jobs', job));
  const records = [run.path('bases'), ...jobFolders].flatMap((folder) =>
    listFolder(folder)
      .filter((file) => file.endsWith('.json'))
      .map((file) => join(folder, file)),
  );
  for (const path of [run.path('config.json'), ...records]) {
    const record = parseJson(readIfPresent(path)?.trim() ?? '');
    const text = JSON.stringify(relocateValue(record, moves));
    if (text !== JSON.stringify(record)) replaceDurably(path, `${text}\n`);
  }
}

function relocateValue(value: unknown, moves: Move[]): unknown {
  if (typeof value === 'string') {
    const ruleStart = value.match(RULE_START)?.[0] ?? '';
    return ruleStart + relocatePath(value.slice(ruleStart.length), moves);
  }
  if (Array.isArray(value)) return value.map((item) => relocateValue(item, moves));
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).map(([name, field]) => [
    name,
    QUOTED_FIELDS.includes(name) ? field : relocateValue(field, moves),
  ]);
  return Object.fromEntries(fields);
}

function relocatePath(path: string, moves: Move[]): string {
  const isIn = (folder: string) => path === folder || path.startsWith(folder + sep);
  for (const { from, to, isPartial } of moves) {
    // After a move into a subfolder, the new paths too lie in `from`.
    if (isIn(to) && isWithin(from, to)) return path;
    if (!isIn(from)) continue;
    const moved = to + path.slice(from.length);
    if (!isPartial || (existsSync(moved) && !existsSync(path))) return moved;
  }
  return path;
}
