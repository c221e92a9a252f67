import * as v from 'valibot';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { unlessDamaged } from '../../system/records.ts';
import { clip } from '../../system/text.ts';
import type { AnswerTable } from './protocol.ts';
import { readable } from './readable.ts';

const MAX_ROWS = 500;
const MAX_COLUMNS = 10;
const MAX_CELL_LENGTH = 1000;

const ObjectSchema = v.pipe(
  v.unknown(),
  v.check((value) => !Array.isArray(value)),
  v.record(v.string(), v.unknown()),
);

export function answerTable(run: Run, jobs: string[]): AnswerTable {
  const all = jobs.flatMap((job) => {
    const output = unlessDamaged(() => readResult(run, job))?.output ?? null;
    return output === null ? [] : itemsOf(output).map((fields) => ({ job, fields }));
  });
  const shown = all.slice(0, MAX_ROWS);
  const names = new Set(shown.flatMap(({ fields }) => [...fields.keys()]));
  const columns = [...names].slice(0, MAX_COLUMNS);
  const rows = shown.map(({ job, fields }) => ({
    job,
    cells: columns.map((column) => cellOf(fields.get(column))),
  }));
  return {
    columns,
    rows,
    omitted: all.length - shown.length,
    omitted_columns: names.size - columns.length,
  };
}

function itemsOf(output: unknown): Map<string, unknown>[] {
  const fields = fieldsOf(output);
  const lists = [...fields].filter(([, value]) => Array.isArray(value));
  const [key, items] = (lists.length === 1 && lists[0]) || [];
  if (key === undefined || !Array.isArray(items)) return [fields];
  fields.delete(key);
  // An empty list is an answer too, and keeps its fork's row.
  if (items.length === 0) return [fields];
  return items.map((item) => new Map([...fields, ...fieldsOf(item, key)]));
}

function fieldsOf(value: unknown, label = 'answer'): Map<string, unknown> {
  const parsed = v.safeParse(ObjectSchema, value);
  return new Map(parsed.success ? Object.entries(parsed.output) : [[label, value]]);
}

function cellOf(value: unknown): string {
  const text = typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? '');
  return clip(readable(text), MAX_CELL_LENGTH);
}
