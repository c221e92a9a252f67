// The shapes that a list may have in JSON and in YAML.

import {
  assertCount,
  badTasks,
  fieldKey,
  isRecord,
  isScalar,
  LINE,
  listOf,
  type Row,
  type RowList,
  rowOf,
} from './row.ts';

const TASK_KEYS = ['name', 'prompt', 'brief'];

/**
 * Each document is a list, an object that has one inside it, or a single task.
 * @param expected The keys of the fields that a task is likely to have.
 */
export function rowListOf(documents: unknown[], title: string, expected: Set<string>): RowList {
  const warnings: string[] = [];
  const wanted = [...expected].filter((key) => !TASK_KEYS.includes(key));
  const lists = documents.map((document) => {
    if (!isRecord(document)) return document;
    const listKey = listKeyOf(document, wanted);
    if (listKey === undefined) return document;
    const { [listKey]: list, ...beside } = document;
    const isShared = ([key]: [string, unknown]) =>
      fieldKey(listKey) !== 'tasks' && wanted.includes(fieldKey(key));
    const shared = Object.fromEntries(Object.entries(beside).filter(isShared));
    const ignored = Object.keys(beside).filter((key) => !(key in shared));
    if (ignored.length > 0) {
      warnings.push(`Ignored what stands beside "${listKey}": ${listOf(ignored)}.`);
    }
    if (!Array.isArray(list)) return list;
    return list.map((item: unknown) => (isRecord(item) ? { ...shared, ...item } : item));
  });
  const items = lists.flatMap((list) => list ?? []);
  assertCount(items.length, title);
  return {
    rows: items.flatMap((item, index) => itemRows(`${title}, row ${index + 1}`, item)),
    warnings: [...new Set(warnings)],
    isComplete: items.length === 0 && lists.some(Array.isArray),
  };
}

/** `tasks`, or the one list of objects that has what the prompt needs and the object lacks. */
function listKeyOf(document: Record<string, unknown>, wanted: string[]): string | undefined {
  const keysOf = (record: Record<string, unknown>) => Object.keys(record).map(fieldKey);
  const own = keysOf(document);
  if (own.includes('tasks')) return Object.keys(document)[own.indexOf('tasks')];
  if (own.includes('prompt') || own.includes('brief')) return undefined;

  const lists = Object.entries(document).flatMap(([key, value]) =>
    Array.isArray(value) && value.every(isRecord) && !wanted.includes(fieldKey(key))
      ? [{ key, fields: new Set(value.flatMap(keysOf)) }]
      : [],
  );
  const missing = wanted.filter((key) => !own.includes(key) && !key.includes('.'));
  const fitting = lists.filter(({ fields }) => missing.some((key) => fields.has(key)));
  if (fitting.length === 1) return fitting[0]?.key;
  const [only, ...others] = lists;
  if (!only || others.length > 0) return undefined;
  const isUnused = !wanted.some((key) => own.includes(key));
  return isUnused || (only.fields.size === 0 && missing.length > 0) ? only.key : undefined;
}

/** One row, or none for an item that was left empty. */
export function itemRows(where: string, item: unknown): Row[] {
  if (item === null || item === '') return [];
  if (isRecord(item)) return [rowOf(where, Object.entries(item))];
  if (isScalar(item)) return [rowOf(where, [[LINE, item]])];
  throw badTasks(
    `${where}: This is neither an object nor text.`,
    'Write a task as {"name": "…", "prompt": "…"}.',
  );
}
