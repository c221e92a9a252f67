// Turns the rows of a list into tasks, all of them checked.
import { parse } from 'node:path';
import { MAX_NAME_LENGTH, nameKey } from '../../registry/names.ts';
import { statIfPresent } from '../../system/files.ts';
import { plural } from '../../system/text.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';
import { BRIEF, checkedBrief } from '../input/brief.ts';
import { imagePaths } from '../input/images.ts';
import { readTextFile } from '../input/text-source.ts';
import { deriveName } from './formats/names.ts';
import { type Format, readRows } from './formats/read-list.ts';
import { assertTotalSize, badTasks, isBlank, LINE, listOf, type Row } from './formats/row.ts';
import { assertNoStraySetting, isOwnField, type OwnFields, ownFieldsOf } from './own-fields.ts';
import { atRow, type Task } from './task.ts';
import { placeholderKeys, Template } from './template.ts';

export interface ListRequest {
  /** What `--tasks` was given. */
  source: string;
  format?: Format;
  template: string | null;
  /** Goes before every name, so that one list can serve a second purpose in the same run. */
  prefix?: string;
}

export interface TaskList {
  tasks: Task[];
  warnings: string[];
}

interface Draft extends Task {
  name: string;
  where: string;
  isNameDerived: boolean;
  usesTemplate: boolean;
  hasGap: boolean;
}

export async function readTaskList(request: ListRequest, context: Context): Promise<TaskList> {
  const { source, format, template: text, prefix } = request;
  const expected = new Set(['name', 'prompt', 'brief', ...placeholderKeys(text ?? '')]);
  const { rows, folder, warnings } = await readRows(source, format, expected, context);
  if (rows.length === 0) {
    throw badTasks(
      `There are no tasks in the list. ${warnings.join(' ')}`.trim(),
      'Check the file, the folder or the command that was to make it.',
    );
  }

  const labels = labelsOf(rows);
  const template = text === null ? null : new Template(text, labels);
  const unused = unusedFields(rows, template);
  const reader = new RowReader(template, folder, context);
  const drafts = rows.map((row) => atRow(row.where, () => reader.read(row)));
  if (template) assertTemplateMatters(template, drafts, labels);

  const repeats = settleNames(drafts);
  const gaps = drafts.filter(({ hasGap }) => hasGap);
  return {
    tasks: prefix === undefined ? drafts : withPrefix(drafts, prefix),
    warnings: [
      ...warnings,
      ...(template?.warnings ?? []),
      ...(unused.length > 0 ? [`Nothing uses these fields: ${listOf(unused)}.`] : []),
      ...countWarning('Repeats an earlier task, and is started too', repeats),
      ...countWarning('Leaves a {field} of the prompt empty', gaps),
    ],
  };
}

class RowReader {
  readonly #template: Template | null;
  readonly #folder: string;
  readonly #context: Context;
  #totalLength = 0;

  constructor(template: Template | null, folder: string, context: Context) {
    this.#template = template;
    this.#folder = folder;
    this.#context = context;
  }

  read(row: Row): Draft {
    const own = ownFieldsOf(row);
    const { name, prompt: _prompt, brief: _brief, after = [], image = [], ...settings } = own;
    const { prompt, subject, values } = this.#compose(row, own);
    this.#totalLength += prompt.length;
    assertTotalSize(this.#totalLength);
    return {
      name: name ?? deriveName(subject),
      prompt: checkedBrief(prompt, 'of this task'),
      after,
      images: imagePaths(
        image.map((file) => this.#locate(file)),
        this.#context,
      ),
      settings,
      where: row.where,
      isNameDerived: name === undefined,
      usesTemplate: values !== null,
      hasGap: values?.some(isBlank) ?? false,
    };
  }

  /** The task's whole brief, and the part of it that tells the task from the others. */
  #compose(row: Row, own: OwnFields) {
    const template = this.#template;
    const prompt = this.#ownPrompt(own);
    const file = own.brief === undefined ? undefined : withoutExtension(own.brief);
    if (template && (prompt === undefined || template.used.includes('prompt'))) {
      const fields = new Map(row.fields).set('prompt', { label: 'prompt', value: prompt });
      const values = template.valuesOf({ ...row, fields });
      const texts = [...values.values()];
      return { prompt: template.fill(values), subject: file ?? texts.join(' '), values: texts };
    }
    const text = prompt ?? onlyLine(row);
    return { prompt: text, subject: file ?? text, values: null };
  }

  #ownPrompt({ prompt, brief }: OwnFields): string | undefined {
    if (brief === undefined) return prompt;
    if (prompt === undefined) return readTextFile(this.#locate(brief), BRIEF);
    throw badTasks('This task has two briefs.', 'Give it "prompt" or "brief", not both.');
  }

  /** Beside the list if it is there, or else from the caller's folder. */
  #locate(file: string): string {
    const paths = [resolvePath(file, this.#folder), resolvePath(file, this.#context.cwd)] as const;
    return paths.find((path) => statIfPresent(path)) ?? paths[0];
  }
}

function onlyLine({ fields }: Row): string {
  const line = fields.get(LINE)?.value;
  if (fields.size === 1 && typeof line === 'string') return line;
  const filled = [...fields.values()].filter(({ value }) => !isBlank(value));
  const only = filled.length > 0 ? `, only ${listOf(filled.map(({ label }) => label))}` : '';
  throw badTasks(
    `This task has no prompt${only}.`,
    'Give it "prompt" or "brief", or give --prompt a template with {field} in it.',
  );
}

function withoutExtension(path: string): string {
  return path.slice(0, path.length - parse(path).ext.length);
}

function labelsOf(rows: Row[]): Map<string, string> {
  const labels = new Map(
    rows.flatMap(({ fields }) => [...fields].map(([key, { label }]) => [key, label] as const)),
  );
  if (labels.has('brief')) labels.set('prompt', labels.get('prompt') ?? 'prompt');
  return labels;
}

function unusedFields(rows: Row[], template: Template | null): string[] {
  const used = new Set(template?.used ?? [LINE]);
  const unused = new Map<string, string>();
  for (const { where, fields } of rows) {
    for (const [key, { label }] of fields) {
      if (isOwnField(key) || used.has(key) || unused.has(key)) continue;
      atRow(where, () => assertNoStraySetting(key, label));
      unused.set(key, label);
    }
  }
  return [...unused.values()];
}

function assertTemplateMatters(
  template: Template,
  drafts: Draft[],
  labels: Map<string, string>,
): void {
  const users = drafts.filter(({ usesTemplate }) => usesTemplate);
  if (users.length === 0) {
    throw badTasks(
      'Every task has a prompt of its own, so the one on the command line would go unused.',
      'Leave it out, or put {prompt} in it where the prompt of each task should go.',
    );
  }
  // Tasks that have names may be several attempts at one thing.
  if (template.used.length === 0 && users.some(({ isNameDerived }) => isNameDerived)) {
    throw badTasks(
      'The prompt has no {field}, so nothing from the list would reach the forks.',
      `Put a field in it, in single braces: ${listOf([...labels.values()].map((label) => `{${label}}`))}.`,
    );
  }
}

/** Numbers the tasks that would share a derived name, and returns them. */
function settleNames(drafts: Draft[]): Draft[] {
  const seen = new Map<string, { where: string; count: number }>();
  const repeats: Draft[] = [];
  const givenFirst = drafts.toSorted((a, b) => Number(a.isNameDerived) - Number(b.isNameDerived));
  for (const draft of givenFirst) {
    const first = seen.get(nameKey(draft.name));
    if (first && !draft.isNameDerived) {
      throw badTasks(
        `${draft.where}: The name ${draft.name} is already used at ${first.where}.`,
        'Give each task a name of its own. Case does not count.',
      );
    }
    if (first) {
      const stem = draft.name;
      while (seen.has(draft.name)) draft.name = `${stem}-${++first.count}`;
      repeats.push(draft);
    }
    seen.set(nameKey(draft.name), { where: draft.where, count: 1 });
  }
  return repeats;
}

function withPrefix(drafts: Draft[], prefix: string): Task[] {
  const listed = new Set(drafts.map(({ name }) => nameKey(name)));
  const rename = (name: string) => (listed.has(nameKey(name)) ? `${prefix}-${name}` : name);
  return drafts.map((draft) => {
    const name = rename(draft.name);
    if (name.length <= MAX_NAME_LENGTH) return { ...draft, name, after: draft.after.map(rename) };
    throw badTasks(
      `${draft.where}: The name ${name} has more than ${MAX_NAME_LENGTH} characters.`,
      `Use a shorter prefix than ${prefix}.`,
    );
  });
}

function countWarning(what: string, [first, ...others]: Draft[]): string[] {
  const more = others.length > 0 ? `, and ${plural(others.length, 'other')}` : '';
  return first ? [`${what}: ${first.where}${more}.`] : [];
}
