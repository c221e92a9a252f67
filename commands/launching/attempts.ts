import { MAX_NAME_LENGTH, nameKey } from '../../registry/names.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { assertTotalSize } from '../tasks/formats/row.ts';
import type { Task } from '../tasks/task.ts';

const SHARED_FOLDER = 'Without --worktree or --read-only, the attempts all edit the same files.';

const MAX_FORKS = 10_000;

type NamedTask = Task & { name: string; attemptOf?: string };

/**
 * Each task as many times over as it asks. An attempt comes after the same attempt of a listed parent.
 * @param usual For the tasks that do not say.
 */
export function withAttempts(tasks: NamedTask[], usual: number | undefined): NamedTask[] {
  const counts = new Map(tasks.map(({ name, attempts = usual }) => [nameKey(name), attempts]));
  const sumOf = (weigh: (task: NamedTask) => number) =>
    tasks.reduce((sum, task) => sum + weigh(task) * (task.attempts ?? usual ?? 1), 0);
  if (sumOf(() => 1) > MAX_FORKS) {
    throw usageError('fork', `--attempts would make over ${MAX_FORKS.toLocaleString('en')} forks.`);
  }
  assertTotalSize(sumOf(({ prompt }) => prompt.length));

  return tasks.flatMap((task) => {
    const count = task.attempts ?? usual;
    const uneven = task.after.find((parent) => (counts.get(nameKey(parent)) ?? count) !== count);
    if (uneven)
      throw usageError(
        'fork',
        `${task.name} comes after ${uneven}, and so needs as many attempts.`,
      );
    if (count === undefined) return task;
    if (`${task.name}-${count}`.length > MAX_NAME_LENGTH) {
      throw usageError('fork', `The name ${task.name} is too long to be numbered.`);
    }
    return Array.from({ length: count }, (_, index) => {
      const numbered = (name: string) =>
        counts.get(nameKey(name)) ? `${name}-${index + 1}` : name;
      return {
        ...task,
        name: numbered(task.name),
        after: task.after.map(numbered),
        attemptOf: task.name,
      };
    });
  });
}

/**
 * Returns warnings. A check of a folder that rivals share would say nothing of any of them.
 * @param settings Those of the tasks that have several attempts.
 */
export function checkAttempts(settings: JobSettings[]): string[] {
  const sharing = settings.filter(({ worktree, read_only }) => !worktree && !read_only);
  if (sharing.length === 0) return [];
  if (!sharing.some(({ check }) => check)) return [SHARED_FOLDER];
  throw new ForksError(
    'bad_usage',
    SHARED_FOLDER,
    'Add --worktree, so that each is checked alone.',
  );
}
