import { join, parse } from 'node:path';
import { listFolder } from '../../../system/files.ts';
import { BRIEF } from '../../input/brief.ts';
import { readTextFile } from '../../input/text-source.ts';
import { nameForFile } from './names.ts';
import {
  assertCount,
  assertTotalSize,
  badTasks,
  isBlank,
  isRecord,
  listOf,
  type Row,
  type RowList,
  rowOf,
} from './row.ts';
import { parseYaml } from './yaml.ts';

const BRIEF_FILE = /^(?!readme\.).+\.(md|markdown|txt)$/i;
const FRONT_MATTER = /^(\s*---[ \t]*\n.*?)(?<=\n)---[ \t]*(?:\n+|$)/s;

/** One task for each Markdown file, named after it. Front matter gives its other fields. */
export async function readFolder(path: string, title: string): Promise<RowList> {
  const visible = listFolder(path).filter((file) => !file.startsWith('.'));
  const files = visible.filter((file) => BRIEF_FILE.test(file));
  assertCount(files.length, title);

  const rows: Row[] = [];
  let length = 0;
  for (const file of files.sort(new Intl.Collator('en', { numeric: true }).compare)) {
    const text = readTextFile(join(path, file), BRIEF);
    length += text.length;
    assertTotalSize(length);
    rows.push(await briefRow(join(title, file), text));
  }
  const others = visible.filter((file) => !BRIEF_FILE.test(file));
  return { rows, warnings: others.length > 0 ? [`Not taken as briefs: ${listOf(others)}.`] : [] };
}

async function briefRow(where: string, text: string): Promise<Row> {
  const [head = '', yaml] = text.match(FRONT_MATTER) ?? [];
  const [matter] = yaml === undefined ? [] : await parseYaml({ title: where, text: yaml });
  // Prose between two rules is part of the brief.
  const body = isRecord(matter) ? text.slice(head.length) : text;
  if (isBlank(body))
    throw badTasks(`${where}: The brief is empty.`, 'Write it, or remove the file.');

  const row = rowOf(where, [...Object.entries(isRecord(matter) ? matter : {}), ['prompt', body]]);
  if (isBlank(row.fields.get('name')?.value)) {
    row.fields.set('name', { label: 'name', value: nameForFile(parse(where).name) });
  }
  return row;
}
