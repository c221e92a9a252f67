import { MAX_NAME_LENGTH, nameKey } from '../../registry/names.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { assertTotalSize } from '../tasks/formats/row.ts';
import type { Task } from '../tasks/task.ts';

const SHARED_FOLDER = 'Without --worktree or --read-only, the attempts all edit the same files.';

const MAX_FORKS = 10_000;

type NamedTask = Task & { name: string; attemptOf?: string };

/** Each task this many times over. An attempt comes after the same attempt of a listed parent. */
export function withAttempts(tasks: NamedTask[], count: number | undefined): NamedTask[] {
  if (count === undefined) return tasks;
  if (tasks.length * count > MAX_FORKS) {
    throw usageError('fork', `--attempts would make over ${MAX_FORKS.toLocaleString('en')} forks.`);
  }
  assertTotalSize(count * tasks.reduce((sum, { prompt }) => sum + prompt.length, 0));
  const tooLong = tasks.find(({ name }) => `${name}-${count}`.length > MAX_NAME_LENGTH);
  if (tooLong) throw usageError('fork', `The name ${tooLong.name} is too long to be numbered.`);

  const listed = new Set(tasks.map(({ name }) => nameKey(name)));
  return tasks.flatMap((task) =>
    Array.from({ length: count }, (_, index) => {
      const numbered = (name: string) =>
        listed.has(nameKey(name)) ? `${name}-${index + 1}` : name;
      const after = task.after.map(numbered);
      return { ...task, name: numbered(task.name), after, attemptOf: task.name };
    }),
  );
}

/** Returns warnings. A check of a folder that rivals share would say nothing of any of them. */
export function checkAttempts(allSettings: JobSettings[], attempts = 1): string[] {
  const sharing = allSettings.filter(({ worktree, read_only }) => !worktree && !read_only);
  if (attempts === 1 || sharing.length === 0) return [];
  if (!sharing.some(({ check }) => check)) return [SHARED_FOLDER];
  throw new ForksError(
    'bad_usage',
    SHARED_FOLDER,
    'Add --worktree, so that each is checked alone.',
  );
}
