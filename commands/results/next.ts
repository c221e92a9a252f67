import { contestOf } from '../../registry/attempts.ts';
import { contenders, unmergedForks } from '../../registry/landing.ts';
import { nameKey } from '../../registry/names.ts';
import { nextToLand } from '../../registry/next-merge.ts';
import { latestResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { unlessDamaged } from '../../system/records.ts';
import { quoteForShell } from '../../system/shell-quote.ts';

const MAX_NAMES = 10;

/**
 * The command that brings these forks, and no others, closer to landing.
 * @param given What selected them. Empty for all.
 */
export function nextForForks(run: Run, names: string[], given: string[]): string | null {
  const unmerged = new Set(unmergedForks(run));
  const waiting = names
    .filter((name) => unmerged.has(nameKey(name)))
    .filter((name) => unlessDamaged(() => latestResult(run, name))?.status === 'ok');
  if (waiting.length === 0) return null;

  // Naming an attempt in `merge` would choose it, and that is for the caller to do.
  const undecided = waiting.find((name) => {
    const contest = contestOf(run, name);
    return contest !== undefined && contenders(run, contest).length > 1;
  });
  if (undecided) return `diff ${undecided} --patch`;

  // It has the flags of the last merge, such as its target.
  const mergeAll = nextToLand(run);
  if (given.length === 0) return mergeAll;
  const chosen = waiting.length <= MAX_NAMES ? waiting : given.map(quoteForShell);
  return mergeAll?.replace('--all', chosen.join(' ')) ?? null;
}
