// `results --each`: a row for each element of an array that a model wrote, fit to be a task.
import { ForksError } from '../../system/errors.ts';
import { plural, someOf } from '../../system/text.ts';
import { fieldKey, isRecord, listOf } from '../tasks/formats/row.ts';
import { isReservedField } from '../tasks/own-fields.ts';
import type { ResultRow } from './row.ts';

/** As FIELD, it stands for an output that is itself the array. */
const WHOLE_OUTPUT = '.';
const FORK = 'fork';
/** The one field of an element that is not an object. */
const VALUE = 'value';
/** A JSON object with this field is read as a list of tasks, and not as one task. */
const TASK_LIST = 'tasks';
const MAX_CLASH_WARNINGS = 8;

export type ElementRow = { fork: string } & Record<string, unknown>;
type Field = [label: string, value: unknown];

/**
 * Reads the forks once to begin with, so that a field means the same in every row and a mistake
 * shows before any row is written.
 */
export function elementsOf(forks: () => Iterable<ResultRow>, field: string) {
  const outputKeys = new Set<string>();
  const taskLabels = new Set<string>();
  const without: string[] = [];
  let offered: string[] | null = null;
  let withArray = 0;
  let count = 0;
  for (const fork of forks()) {
    const elements = arrayIn(fork.output, field);
    if (!elements) {
      without.push(`${fork.name} (${fork.status})`);
      if (fork.status === 'ok') offered ??= arrayFields(fork.output);
      continue;
    }
    withArray++;
    for (const label of Object.keys(fork.task ?? {})) taskLabels.add(label);
    count += elements.length;
    for (const [label] of elements.flatMap(outputFields)) outputKeys.add(fieldKey(label));
  }
  if (withArray === 0 && offered) throw noSuchArray(field, offered);

  function* rows(): Generator<ElementRow> {
    for (const { name, task, output } of forks()) {
      for (const element of arrayIn(output, field) ?? []) {
        yield elementRow(name, element, task ?? {}, outputKeys);
      }
    }
  }
  const clashes = [...taskLabels].filter((label) => outputKeys.has(fieldKey(label)));
  const warnings = [
    ...(without.length > 0 ? [leftOut(without, field)] : []),
    ...clashes.slice(0, MAX_CLASH_WARNINGS).map(clashWarning),
  ];
  return { rows, count, warnings };
}

/** @param outputKeys The keys of the fields that any element has. */
function elementRow(
  fork: string,
  element: unknown,
  task: Record<string, unknown>,
  outputKeys: ReadonlySet<string>,
): ElementRow {
  const own = outputFields(element);
  const taken = new Set([FORK, ...own.map(([label]) => fieldKey(label))]);
  const isTaken = (key: string) => taken.has(key) || outputKeys.has(key);
  const fields = [...own, ...renamed(Object.entries(task), 'task', isTaken)];
  return { fork, ...Object.fromEntries(fields.map(([label, value]) => [label, usable(value)])) };
}

function outputFields(element: unknown): Field[] {
  const fields: Field[] = isRecord(element) ? Object.entries(element) : [[VALUE, element]];
  return renamed(fields, 'output', (key) => key === FORK);
}

/** Puts the prefix before each label that a task list would not take as a data field of its own. */
function renamed(fields: Field[], prefix: string, isTaken: (key: string) => boolean): Field[] {
  const used = new Set<string>();
  const claim = (label: string) => {
    const key = fieldKey(label);
    if (used.has(key) || isTaken(key) || key === TASK_LIST || isReservedField(label)) return false;
    used.add(key);
    return true;
  };
  const keepsLabel = fields.map(([label]) => claim(label));

  let number = 1;
  return fields.map(([label, value], index) => {
    if (keepsLabel[index]) return [label, value];
    let candidate = `${prefix}_${label}`;
    while (!claim(candidate)) candidate = `${prefix}_${label}_${++number}`;
    return [candidate, value];
  });
}

/** A brief may hold no NUL, and a task list refuses a number that may have lost digits. */
function usable(value: unknown): unknown {
  return Array.isArray(value) ? value.map(usableScalar) : usableScalar(value);
}

function usableScalar(value: unknown): unknown {
  if (typeof value === 'string') return value.replaceAll('\0', '\uFFFD');
  const isInexact = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isInexact ? String(value) : value;
}

function arrayIn(output: unknown, field: string): unknown[] | null {
  const member = isRecord(output) ? output[field] : null;
  const found = field === WHOLE_OUTPUT ? output : member;
  return Array.isArray(found) ? found : null;
}

export function arrayFields(output: unknown): string[] {
  if (Array.isArray(output)) return [WHOLE_OUTPUT];
  return isRecord(output) ? Object.keys(output).filter((key) => Array.isArray(output[key])) : [];
}

function noSuchArray(field: string, offered: string[]): ForksError {
  return new ForksError(
    'not_found',
    `None of these forks has an array ${listOf([field])} in its output.`,
    offered.length > 0
      ? `Give --each one of ${listOf(offered)}.`
      : 'Launch them with an --answer-schema that asks for that array.',
  );
}

/** A prompt that uses the field would get the other's value, and nothing would fail. */
function clashWarning(label: string): string {
  const [own, prefixed] = [label, `task_${label}`].map((name) => listOf([name]));
  return `The task's ${own} is ${prefixed} in these rows, since the elements have a ${own} too.`;
}

/** Silence here would make a failed audit read as one without findings. */
function leftOut(forks: string[], field: string): string {
  return `No rows for ${plural(forks.length, 'fork')} without ${listOf([field])}: ${someOf(forks)}.`;
}
