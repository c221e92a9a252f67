import { arrayFields, elementsOf } from '../../commands/results/each.ts';
import { type ResultRow, readRow, snapshotForks } from '../../commands/results/row.ts';
import { isRecord } from '../../commands/tasks/formats/row.ts';
import { jobId } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { clip } from '../../system/text.ts';
import type { AnswerTable } from './protocol.ts';
import { readable } from './readable.ts';

const MAX_ROWS = 500;
const MAX_COLUMNS = 10;
const MAX_CELL_LENGTH = 1000;

interface Item {
  fork: string;
  fields: Record<string, unknown>;
}

/** Tabulates structured answers. That of a finished job is read once. */
export class Answers {
  readonly #run: Run;
  readonly #finished = new Map<string, ResultRow>();

  constructor(run: Run) {
    this.#run = run;
  }

  /** @param wanted The list to give the elements of, or '' for whole answers. Null for the longest list. */
  table(names: string[], wanted: string | null): AnswerTable {
    const forks = this.#read(names);
    const lists = listsIn(forks);
    const list = wanted === '' ? null : (lists.find((one) => one === wanted) ?? lists[0] ?? null);
    const all = list === null ? wholeAnswers(forks) : elements(forks, list);
    const shown = all.slice(0, MAX_ROWS);
    const labels = new Set(shown.flatMap(({ fields }) => Object.keys(fields)));
    const columns = [...labels].slice(0, MAX_COLUMNS);
    const withRows = new Set(all.map(({ fork }) => fork));
    return {
      lists,
      list,
      columns,
      rows: shown.map(({ fork, fields }) => {
        const values = new Map(Object.entries(fields));
        return { fork, cells: columns.map((column) => cellOf(values.get(column))) };
      }),
      without_rows: forks
        .filter(({ name }) => !withRows.has(name))
        .map(({ name, output }) => ({
          fork: name,
          has_list: list !== null && arrayFields(output).includes(list),
        })),
      omitted: all.length - shown.length,
      omitted_columns: labels.size - columns.length,
    };
  }

  #read(names: string[]): ResultRow[] {
    return snapshotForks(this.#run, names).map((fork) => {
      const row = this.#finished.get(jobId(fork.name, fork.jobs)) ?? readRow(this.#run, fork);
      if (!fork.marker) this.#finished.set(row.job, row);
      return row;
    });
  }
}

/** What `results --each` accepts for these forks, the list with most elements first. */
function listsIn(forks: ResultRow[]): string[] {
  const lists = new Set(forks.flatMap(({ output }) => arrayFields(output)));
  return [...lists]
    .map((list) => ({ list, count: elementsOf(() => forks, list).count }))
    .sort((a, b) => b.count - a.count)
    .map(({ list }) => list);
}

function elements(forks: ResultRow[], list: string): Item[] {
  const rows = [...elementsOf(() => forks, list).rows()];
  return rows.map(({ fork, ...fields }) => ({ fork, fields }));
}

function wholeAnswers(forks: ResultRow[]): Item[] {
  return forks
    .filter(({ output }) => output !== null)
    .map(({ name, output }) => ({
      fork: name,
      fields: isRecord(output) ? output : { answer: output },
    }));
}

function cellOf(value: unknown): string {
  const text = typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? '');
  return clip(readable(text), MAX_CELL_LENGTH);
}
