// Tasks from a program's output, in which every field is data and never a setting.

import { digest } from '../../system/digest.ts';
import { clip, plural } from '../../system/text.ts';
import { checkedBrief } from '../input/brief.ts';
import { deriveName } from './formats/names.ts';
import { type Format, readListText } from './formats/read-list.ts';
import type { Cell, Row } from './formats/row.ts';
import {
  assertCount,
  assertTotalSize,
  badTasks,
  fieldKey,
  isBlank,
  listOf,
} from './formats/row.ts';
import { outerKey, withNestedFields } from './nested-fields.ts';
import { withRelativePaths } from './relative-paths.ts';
import { assertHasField, conditionsOf, selectRows } from './select-rows.ts';
import { atRow, type Task } from './task.ts';
import { labelsOf, placeholderLabels, Template, textOf } from './template.ts';

const ROWS = 'rows';
const MAX_ROWS_LENGTH = 20_000;
const MAX_ROW_LENGTH = 4000;
const POSITION = /^(start|end|noqa)?(line|row|col|column)(no|number|start|end)?$/;

export interface ToolTask extends Task {
  name: string;
  /** Its `groupBy` value, or else its row without line and column. Its name depends on this alone. */
  key: string;
  /** How many different rows it has. */
  rows: number;
}

export interface ToolListOptions {
  format?: Format;
  groupBy?: string;
  /** Each is FIELD=GLOB. */
  where?: string[];
  template: string;
  /** Paths under these folders become relative. */
  roots: string[];
  /** The commands of the launch. Every field has its variable, whether they name it or not. */
  commands?: string;
  /** Other texts with `{field}` in them. */
  globs?: string[];
}

export interface ToolList {
  tasks: ToolTask[];
  /** Without duplicates, and those that `where` has left out. */
  rows: number;
  warnings: string[];
}

/** Empty output gives no tasks. Only `diagnostics` reads standard error. */
export async function readToolList(
  { stdout, stderr }: { stdout: string; stderr: string },
  options: ToolListOptions,
): Promise<ToolList> {
  const expected = expectedKeys(namedFields(options));
  const read = (title: string, text: string) =>
    readListText({ title, text: text.replace(/\r\n/g, '\n') }, options.format, expected);
  const { rows, warnings } = await read("the list's output", stdout);
  const more = options.format === 'diagnostics' ? await read("the list's errors", stderr) : null;
  const list = await toolTasks([...rows, ...(more?.rows ?? [])], options);
  return { ...list, warnings: [...warnings, ...list.warnings] };
}

/** The fields that the prompt, a glob or a flag names. */
export function namedFields(options: Omit<ToolListOptions, 'roots'>): string[] {
  const { template, globs = [], groupBy, where } = options;
  return [
    ...[template, ...globs].flatMap(placeholderLabels),
    ...conditionsOf(where).map(({ label }) => label),
    ...(groupBy === undefined ? [] : [groupBy]),
  ];
}

/** The keys by which a table's header, or a list inside an object, is recognised. */
export function expectedKeys(named: string[]): Set<string> {
  return new Set(['name', 'prompt', 'brief', ...named.map(fieldKey), ...named.map(outerKey)]);
}

export async function toolTasks(listed: Row[], options: ToolListOptions): Promise<ToolList> {
  const { groupBy, roots, where } = options;
  const named = namedFields(options);
  const all = withRelativePaths(withNestedFields(listed, named), roots);
  if (groupBy !== undefined) assertHasField(all, groupBy, '--group-by');
  const { rows, warnings } = await selectRows(all, conditionsOf(where));
  if (rows.length === 0) return { tasks: [], rows: 0, warnings };

  const labels = labelsOf(all).set(ROWS, ROWS);
  const template = new Template(options.template, labels);
  if (template.used.length === 0) {
    throw badTasks(
      'The prompt has no {field}, so nothing from the list would reach the forks.',
      `Put {rows} in it, or another field: ${listOf([...labels.values()])}.`,
    );
  }
  const groups = groupRows(rows, options);
  assertCount(groups.size, 'the list');
  const used = new Set(named.map(fieldKey));
  const names = new Set<string>();
  let totalLength = 0;
  const tasks = [...groups].map(([key, group]): ToolTask => {
    const row = mergedRow(group, used, labels);
    const fill = () => checkedBrief(template.fill(template.valuesOf(row)), 'of this task');
    const prompt = atRow(row.where, fill);
    totalLength += prompt.length;
    assertTotalSize(totalLength);
    // Keys that differ only in punctuation may share a short hash.
    const name = names.has(deriveName(key)) ? `task-${digest(key, 16)}` : deriveName(key);
    names.add(name);
    const fields = Object.fromEntries([...row.fields.values()].map((c) => [c.label, c.value]));
    const task = { name, prompt, fields, where: row.where, after: [], images: [], settings: {} };
    return { ...task, key, rows: group.size };
  });
  const count = tasks.reduce((sum, task) => sum + task.rows, 0);
  return { tasks, rows: count, warnings: [...warnings, ...template.warnings] };
}

/** Each group has its rows by their text, so duplicates fold. */
function groupRows(rows: Row[], { format, groupBy }: ToolListOptions) {
  const groups = new Map<string, Map<string, Row>>();
  const isFinding = format === 'diagnostics';
  for (const row of rows) {
    const key = groupBy === undefined ? rowKey(row, isFinding) : fieldText(row, groupBy).trim();
    const group = groups.get(key) ?? new Map<string, Row>();
    groups.set(key, group.set(isFinding ? findingText(row) : rowText(row), row));
  }
  return groups;
}

/** Lines move when a file is edited, so they are no part of what a task is known by. */
function rowKey(row: Row, isFinding: boolean): string {
  if (isFinding) return `${fieldText(row, 'file')}: ${codedMessage(row)}`;
  const isPosition = (name: string, value: unknown) =>
    POSITION.test(fieldKey(name)) && /^\d+$/.test(String(value));
  const kept = [...row.fields].filter(
    ([key, { value }]) => !key.includes('.') && !isPosition(key, value),
  );
  if (kept.length === 0) return rowText(row);
  const withoutPosition = (name: string, value: unknown) =>
    isPosition(name, value) ? undefined : value;
  return kept
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { value }]) =>
      typeof value === 'string' ? value : JSON.stringify(value, withoutPosition),
    )
    .join(': ');
}

function findingText(row: Row): string {
  const place = ['file', 'line', 'column'].map((label) => fieldText(row, label)).filter(Boolean);
  return `${place.join(':')}: ${codedMessage(row)}`;
}

function codedMessage(row: Row): string {
  return [fieldText(row, 'code'), fieldText(row, 'message')].filter(Boolean).join(' ');
}

function rowText({ fields }: Row): string {
  const cells = [...fields.values()];
  if (cells.length === 1) return cells.map(textOf).join();
  return cells.map((cell) => `${cell.label}: ${textOf(cell)}`).join('; ');
}

function fieldText({ fields }: Row, label: string): string {
  return textOf({ label, value: fields.get(fieldKey(label))?.value ?? null });
}

/** A field in which the rows differ becomes the list of its values. */
function mergedRow(group: Map<string, Row>, used: Set<string>, labels: Map<string, string>): Row {
  const rows = [...group.values()];
  const fields = new Map<string, Cell>();
  for (const [key, label] of labels) {
    const given = rows.map((row) => row.fields.get(key)?.value).filter((value) => !isBlank(value));
    const values = [...new Map(given.map((value) => [textOf({ label, value }), value])).values()];
    // Such as a linter's proposed edits, which would fill the job's record.
    const isBulk = values.length > 1 && typeof values[0] === 'object' && !used.has(key);
    if (!isBulk)
      fields.set(key, { label, value: values.length > 1 ? values.flat() : (values[0] ?? null) });
  }
  fields.set(ROWS, { label: ROWS, value: rowsText([...group.keys()]) });
  return { where: rows[0]?.where ?? '', fields };
}

function rowsText(texts: string[]): string {
  const shown: string[] = [];
  let length = 0;
  for (const text of texts) {
    const line = text.length > MAX_ROW_LENGTH ? `${clip(text, MAX_ROW_LENGTH)} [cut]` : text;
    length += line.length + 1;
    if (length > MAX_ROWS_LENGTH) break;
    shown.push(line);
  }
  const left = texts.length - shown.length;
  const cut = `[Cut: ${plural(left, 'more row')} ${left === 1 ? 'is' : 'are'} not shown.]`;
  return [...shown, ...(left > 0 ? [cut] : [])].join('\n');
}
