import { unlessDamaged } from '../system/records.ts';
import { readFork } from './fork.ts';
import type { Run } from './run.ts';
import { countJobs } from './spec.ts';

/** What a fork's rivals under `--attempts` share: their name without the number. */
export function contestOf(run: Run, name: string): string | undefined {
  return unlessDamaged(() => readFork(run, name))?.attemptOf;
}

export function attemptsIn(run: Run, contest: string): string[] {
  const names: string[] = [];
  while (countJobs(run, `${contest}-${names.length + 1}`) > 0) {
    names.push(`${contest}-${names.length + 1}`);
  }
  // An ordinary fork may have taken the next number.
  return names.filter((name) => contestOf(run, name) === contest);
}

/** The other attempts at the same task. */
export function rivalsOf(run: Run, name: string): string[] {
  const contest = contestOf(run, name);
  return contest === undefined ? [] : attemptsIn(run, contest).filter((other) => other !== name);
}
