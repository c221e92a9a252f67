import type { GivenSettings } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';

const MAX_TOTAL_MEGABYTES = 100;

/** One fork to start. A single `fork` is a list of one. */
export interface Task {
  /** Null only for a single fork, which then takes the next free number. */
  name: string | null;
  prompt: string;
  after: string[];
  /** Absolute paths. */
  images: string[];
  /** What its own row sets. These override the command's flags. */
  settings: GivenSettings;
  /** Such as "tasks.csv, line 3". Null for a single fork. */
  where: string | null;
}

/** Runs a check, and has its refusal name the row. */
export function atRow<T>(where: string | null, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (where === null || !(error instanceof ForksError)) throw error;
    throw new ForksError(error.code, `${where}: ${error.message}`, error.hint);
  }
}

export function badTasks(message: string, hint: string): ForksError {
  return new ForksError('bad_tasks', message, hint);
}

/** Every brief is held in memory and then written twice. */
export function assertTotalSize(characters: number): void {
  if (characters <= MAX_TOTAL_MEGABYTES * 1e6) return;
  throw badTasks(
    `The briefs come to more than ${MAX_TOTAL_MEGABYTES} MB together.`,
    'Train the base on what they share, where it is paid for once.',
  );
}
