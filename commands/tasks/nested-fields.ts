// `{location.row}`: a value inside a field becomes a field of its own, where something names it.

import { badTasks, fieldKey, isRecord, listOf, type Row } from './formats/row.ts';

/** The key of the field that a name such as `location.row` starts in. */
export function outerKey(label: string): string {
  return fieldKey(label.split('.')[0] ?? label);
}

/** @param labels The names that are in use, nested or not. */
export function withNestedFields(rows: Row[], labels: string[]): Row[] {
  const nested = labels.filter((label) => /^[^.]+(\.[\p{L}\p{N}_-]+)+$/u.test(label));
  if (nested.length === 0) return rows;
  const filled = rows.map((row) => {
    const fields = new Map(row.fields);
    for (const label of nested.filter((name) => !fields.has(fieldKey(name)))) {
      const outer = fields.get(outerKey(label))?.value;
      const value = label.split('.').slice(1).reduce(valueIn, outer);
      if (value !== undefined) fields.set(fieldKey(label), { label, value });
    }
    return { ...row, fields };
  });
  for (const label of nested) assertFound(label, filled);
  return filled;
}

function valueIn(outer: unknown, name: string): unknown {
  if (outer === null) return null;
  if (typeof outer !== 'object') return undefined;
  return Object.entries(outer).find(([key]) => fieldKey(key) === fieldKey(name))?.[1];
}

function assertFound(label: string, rows: Row[]): void {
  if (rows.some(({ fields }) => fields.has(fieldKey(label)))) return;
  const outer = rows.map(({ fields }) => fields.get(outerKey(label))?.value).find(isRecord);
  if (!outer) return;
  throw badTasks(
    `No task has {${label}}. That field holds ${listOf(Object.keys(outer))}.`,
    `Use one of them. To keep it as text, write { ${label} }.`,
  );
}
