// `--where FIELD=GLOB`.

import { oneLine } from '../../system/text.ts';
import { badTasks, fieldKey, listOf, type Row } from './formats/row.ts';
import { textOf } from './template.ts';

/** In these, `*` stops at a slash. In a message it must not. */
const PATH_FIELD = /(file|filename|path|dir|folder)s?$|^line$/;

export interface Condition {
  label: string;
  glob: string;
}

export function conditionsOf(where: string[] = []): Condition[] {
  return where.map((given) => {
    const [, label, before = '', glob] = given.match(/^([^=]+?)(!?)=(.+)$/s) ?? [];
    if (label && glob && glob !== '!') return { label: label.trim(), glob: before + glob };
    throw badTasks(
      `--where has "${oneLine(given, 80)}", which is not FIELD=GLOB.`,
      `Write it as in 'file=src/**', or 'file=!test/**' to exclude.`,
    );
  });
}

/** A row must match for every field: one of its globs, and none of those with `!`. */
export async function selectRows(all: Row[], conditions: Condition[]) {
  let rows = all;
  for (const key of new Set(conditions.map(({ label }) => fieldKey(label)))) {
    const own = conditions.filter(({ label }) => fieldKey(label) === key);
    assertHasField(all, own[0]?.label ?? key, '--where');
    const test = await globsTest(
      key,
      own.map(({ glob }) => glob),
    );
    rows = rows.filter(({ fields }) => {
      const { label = key, value = null } = fields.get(key) ?? {};
      return test([value].flat().map((item) => textOf({ label, value: item })));
    });
  }
  const isEmptied = rows.length === 0 && all.length > 0;
  return { rows, warnings: isEmptied ? [`--where matches none of ${all.length} rows.`] : [] };
}

export function assertHasField(rows: Row[], label: string, flag: string): void {
  if (rows.length === 0 || rows.some(({ fields }) => fields.has(fieldKey(label)))) return;
  const labels = [...(rows[0]?.fields.values() ?? [])].map((cell) => cell.label);
  throw badTasks(`${flag} names "${label}", but no row has that field.`, `Use ${listOf(labels)}.`);
}

async function globsTest(key: string, globs: string[]) {
  const { globTest, isExclusion } = await import('../../supervisor/packing/globs.ts');
  const plain = (text: string) => (PATH_FIELD.test(key) ? text : text.replace(/[/\s]/g, ' '));
  const matcher = (patterns: string[]) => {
    const tests = patterns.map((glob) => globTest(plain(glob.replace(/^!?(\.\/)?/, ''))));
    return (values: string[]) =>
      values.some((value) => tests.some((test) => test(plain(value.replace(/^\.\//, '')))));
  };
  const isIncluded = matcher(globs.filter((glob) => !isExclusion(glob)));
  const isExcluded = matcher(globs.filter(isExclusion));
  return (values: string[]) =>
    (globs.every(isExclusion) || isIncluded(values)) && !isExcluded(values);
}
