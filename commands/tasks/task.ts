import type { Terms } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';

/** One fork to start. A single `fork` is a list of one. */
export interface Task {
  /** Null only for a single fork, which then takes the next free number. */
  name: string | null;
  prompt: string;
  after: string[];
  /** Absolute paths. */
  images: string[];
  /** What its own row sets. These override the command's flags. */
  settings: Terms;
  attempts?: number;
  /** These two add to the command's flags. */
  context?: string[];
  withResults?: string[];
  /** Its data fields, by the names that they have in the list. */
  fields?: Record<string, unknown>;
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
