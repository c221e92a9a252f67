// Forks that the user has set aside with `drop`. Nothing of theirs is deleted.

import { mkdirSync } from 'node:fs';
import { listFolder, removeIfPresent, touch } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { readFork } from './fork.ts';
import { nameKey } from './names.ts';
import type { Run } from './run.ts';

export function markDropped(run: Run, name: string): void {
  mkdirSync(run.indexPath('dropped'), { recursive: true });
  touch(run.indexPath('dropped', nameKey(name)));
}

export function unmarkDropped(run: Run, name: string): void {
  removeIfPresent(run.indexPath('dropped', nameKey(name)));
}

/** Tells whether a fork has been dropped, or comes after one that has. Make a new test for each look. */
export function droppedTest(run: Run): (name: string) => boolean {
  const answers = new Map(listFolder(run.indexPath('dropped')).map((key) => [key, true]));
  if (answers.size === 0) return () => false;
  const isDropped = (name: string): boolean => {
    const key = nameKey(name);
    if (!answers.has(key)) {
      // Two forks can each have had a job that came after the other.
      answers.set(key, false);
      answers.set(key, unlessDamaged(() => readFork(run, name))?.parents.some(isDropped) ?? false);
    }
    return answers.get(key) ?? false;
  };
  return isDropped;
}
