import { ForksError } from '../../../system/errors.ts';
import { fieldKey } from '../../../system/field-key.ts';
import { oneLine } from '../../../system/text.ts';

const MAX_TASKS = 10_000;
const MAX_FIELDS = 1000;
const MAX_TOTAL_MEGABYTES = 100;
const MAX_ITEMS_SHOWN = 8;

/** The one field of a row that is only text. */
export const LINE = 'line';

export interface Cell {
  /** The field's name as the user wrote it. */
  label: string;
  value: unknown;
}

/** One entry of a list in any format, before anything is known about its meaning. */
export interface Row {
  /** Such as "tasks.csv, line 3". */
  where: string;
  /** By `fieldKey`. */
  fields: Map<string, Cell>;
}

export interface RowList {
  rows: Row[];
  /** What was left out. */
  warnings: string[];
  /** Its syntax shows that it is a whole list, so that no rows means nothing to do. */
  isComplete?: boolean;
}

/** The text of a list, and what messages call it. */
export interface ListText {
  title: string;
  text: string;
}

export { fieldKey };

export function rowOf(where: string, entries: [string, unknown][]): Row {
  if (entries.length > MAX_FIELDS) {
    throw badTasks(
      `${where}: This task has more than ${MAX_FIELDS.toLocaleString('en')} fields.`,
      'If they are the tasks, write them as a list.',
    );
  }
  const fields = new Map<string, Cell>();
  for (const [label, value] of entries) {
    const key = fieldKey(label);
    const twin = fields.get(key);
    if (twin) {
      const both = listOf([twin.label, label]);
      throw badTasks(`${where}: One field is there twice: ${both}.`, 'Rename or remove one.');
    }
    fields.set(key, { label, value });
  }
  return { where, fields };
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && !value.trim());
}

export function isScalar(value: unknown): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function atLine(title: string, line: number): string {
  return `${title}, line ${line}`;
}

/** The lines that are not blank, trimmed. It reads no further than its caller does. */
export function* filledLines(text: string) {
  let number = 0;
  for (const { 1: raw = '', index: offset } of text.matchAll(/([^\r\n]*)[\r\n]?/g)) {
    number++;
    const line = raw.trim();
    if (line) yield { line, raw, number, offset };
  }
}

export function assertCount(count: number, title: string): void {
  if (count <= MAX_TASKS) return;
  throw badTasks(
    `There are more than ${MAX_TASKS.toLocaleString('en')} tasks in ${title}.`,
    'Split the list, or give each task a larger share of the work.',
  );
}

export function syntaxError(where: string, format: string, problem: string): ForksError {
  return badTasks(
    `${where}: This is not valid ${format}: ${oneLine(problem, 200).replace(/\.$/, '')}.`,
    'Correct it. If the list is in another format, name that with --tasks-format.',
  );
}

/** A few of the items, quoted, for a message. */
export function listOf(items: string[]): string {
  const shown = items.slice(0, MAX_ITEMS_SHOWN).map((item) => `"${oneLine(item, 40)}"`);
  return [...shown, ...(items.length > shown.length ? ['…'] : [])].join(', ');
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
