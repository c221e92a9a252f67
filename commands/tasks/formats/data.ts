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

/** Each document is a list, an object that has one under `tasks`, or a single task. */
export function rowListOf(documents: unknown[], title: string): RowList {
  const ignored: string[] = [];
  const items = documents.flatMap((document) => {
    if (!isRecord(document)) return document ?? [];
    const keys = Object.keys(document);
    const listKey = keys.find((key) => fieldKey(key) === 'tasks');
    if (listKey === undefined) return document;
    ignored.push(...keys.filter((key) => key !== listKey));
    return document[listKey] ?? [];
  });
  assertCount(items.length, title);
  return {
    rows: items.flatMap((item, index) => itemRows(`${title}, row ${index + 1}`, item)),
    warnings: ignored.length > 0 ? [`Ignored what stands beside "tasks": ${listOf(ignored)}.`] : [],
  };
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
