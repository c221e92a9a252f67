// Turns the rows of a list into tasks, all of them checked.

import * as v from 'valibot';
import { MAX_NAME_LENGTH, nameKey } from '../../registry/names.ts';
import { ForksError } from '../../system/errors.ts';
import { plural } from '../../system/text.ts';
import { taskVariableName, taskVariables } from '../../workspace/variables.ts';
import type { Context } from '../core/command.ts';
import { ErrorBodySchema } from '../core/envelope.ts';
import { readAnswerSchema } from '../input/answer-schema.ts';
import { findingsIn } from './formats/findings.ts';
import { type Format, readRows } from './formats/read-list.ts';
import { badTasks, fieldKey, LINE, listOf, type Row } from './formats/row.ts';
import { outerKey, withNestedFields } from './nested-fields.ts';
import { assertNoStraySetting, isOwnField } from './own-fields.ts';
import { rootsLike } from './relative-paths.ts';
import type { Draft } from './row-reader.ts';
import { dataFields, RowReader } from './row-reader.ts';
import { conditionsOf, selectRows } from './select-rows.ts';
import { atRow, type Task } from './task.ts';
import { labelsOf, placeholderKeys, Template } from './template.ts';
import { expectedKeys, namedFields, toolTasks } from './tool-list.ts';

export interface ListRequest {
  /** What `--tasks` was given. */
  source: string;
  format?: Format;
  template: string | null;
  /** Goes before every name, so that one list can serve a second purpose in the same run. */
  prefix?: string;
  /** The commands of the launch, which may use fields through their variables. */
  commands?: string;
  /** Its `--context` globs, which may use fields too. */
  globs?: string[];
  groupBy?: string;
  where?: string[];
  /** Where the forks work, from which a tool's paths are to start. */
  workFolder?: string;
}

type NamedTask = Task & { name: string };

export interface TaskList {
  tasks: Task[];
  warnings: string[];
}

export async function readTaskList(request: ListRequest, context: Context): Promise<TaskList> {
  const { source, format, groupBy, prefix, template } = request;
  const named = namedFields({ ...request, template: template ?? '' });
  const list = await readRows(source, format, expectedKeys(named), context);
  const { rows, folder, warnings } = list;
  if (rows.length === 0 && !list.isComplete) {
    throw badTasks(
      `There are no tasks in the list. ${warnings.join(' ')}`.trim(),
      'Check the file, the folder or the command that was to make it.',
    );
  }
  assertNoErrorReply(rows);

  let read: { tasks: NamedTask[]; warnings: string[] };
  if (format === 'diagnostics' || groupBy !== undefined) {
    if (format !== 'diagnostics') assertNoSettings(rows, named);
    const roots = await rootsLike(request.workFolder ?? context.cwd, context.env);
    read = await toolTasks(rows, { ...request, template: template ?? '{rows}', roots });
  } else {
    const kept = await selectRows(withNestedFields(rows, named), conditionsOf(request.where));
    read =
      kept.rows.length === 0
        ? { tasks: [], warnings: kept.warnings }
        : await writtenTasks(kept.rows, folder, request, context).catch((error: unknown) => {
            throw withFormatHint(error, rows);
          });
  }
  const idle = read.tasks.length === 0 ? ['There is nothing to do.'] : [];
  return {
    tasks: prefix === undefined ? read.tasks : withPrefix(read.tasks, prefix),
    warnings: [...idle, ...warnings, ...read.warnings],
  };
}

/** The rows of a group could disagree about a setting, and none may be ignored. */
function assertNoSettings(rows: Row[], named: string[]): void {
  const data = expectedKeys(named);
  data.delete('brief');
  const setting = [...labelsOf(rows)].find(([key]) => isOwnField(key) && !data.has(key));
  if (!setting) return;
  throw badTasks(
    `Under --group-by every field is data, so "${setting[1]}" would set nothing.`,
    'Give it as a flag, and remove or rename the field.',
  );
}

/** A linter's JSON may have fields that a list takes for settings, as ruff's has `name`. */
function withFormatHint(error: unknown, [first]: Row[]): unknown {
  if (!(error instanceof ForksError) || !first || !findingsIn(dataFields(first))) return error;
  const hint =
    "For a tool's output add --tasks-format diagnostics, which takes every field as data.";
  return new ForksError(error.code, error.message, `${hint} Otherwise: ${error.hint}`);
}

/** Tasks from rows that may have names, briefs and settings of their own. */
async function writtenTasks(rows: Row[], folder: string, request: ListRequest, context: Context) {
  const { template: text } = request;
  const labels = labelsOf(rows);
  if (labels.has('brief')) labels.set('prompt', labels.get('prompt') ?? 'prompt');
  const template = text === null ? null : new Template(text, labels);
  const used = usedFields(rows, template, request);
  const unused = unusedFields(rows, used);
  const reader = new RowReader(template, folder, context);
  const drafts = rows.map((row) => atRow(row.where, () => reader.read(row, used)));
  await readAnswerSchemas(drafts, context);
  if (template) assertTemplateMatters(template, drafts, labels);

  const repeats = settleNames(drafts);
  const oversized = drafts.filter(({ fields = {} }) => taskVariables(fields).leftOut.length > 0);
  const gaps = drafts.filter(({ hasGap }) => hasGap);
  return {
    tasks: drafts,
    warnings: [
      ...(template?.warnings ?? []),
      ...(unused.length > 0 ? [`Nothing uses these fields: ${listOf(unused)}.`] : []),
      ...countWarning('Repeats an earlier task, and is started too', repeats),
      ...countWarning(
        'Has a field that cannot be a FORKS_TASK_ variable, as a large one',
        oversized,
      ),
      ...countWarning('Leaves a {field} of the prompt empty', gaps),
    ],
  };
}

/** As when the first command of `forks results … | forks fork --tasks -` has failed. */
function assertNoErrorReply([first, ...others]: Row[]): void {
  const reply = v.safeParse(ErrorBodySchema, first && dataFields(first));
  if (!reply.success || others.length > 0) return;
  const { message, hint } = reply.output.error;
  throw badTasks(`The list is the error of another forks command: ${message}`, hint);
}

/** The keys of the fields that the prompt, a glob or a command's variable uses. */
function usedFields(
  rows: Row[],
  template: Template | null,
  { commands, globs = [], where }: ListRequest,
): Set<string> {
  // Every row of `results --each` has `fork`, whether it is needed or not.
  const used = new Set(['fork', ...(template?.used ?? [LINE]), ...globs.flatMap(placeholderKeys)]);
  for (const { label } of conditionsOf(where)) used.add(fieldKey(label));
  for (const key of [...used]) used.add(outerKey(key));
  for (const { fields } of rows) {
    const textOf = (...keys: string[]) => keys.map((key) => fields.get(key)?.value).join();
    for (const key of placeholderKeys(textOf('context'))) used.add(key);
    const allCommands = [commands, textOf('setup', 'check')].join();
    for (const [key, { label }] of allCommands.includes('FORKS_TASK_') ? fields : []) {
      if (new RegExp(`${taskVariableName(label)}\\b`).test(allCommands)) used.add(key);
    }
  }
  return used;
}

/** Many rows may name one file. */
async function readAnswerSchemas(drafts: Draft[], context: Context): Promise<void> {
  const schemas = new Map<string, string | undefined>();
  for (const { answerSchemaFile: file, settings } of drafts) {
    if (file === undefined) continue;
    if (!schemas.has(file)) schemas.set(file, await readAnswerSchema(file, context));
    settings.answer_schema = schemas.get(file);
  }
}

function unusedFields(rows: Row[], used: Set<string>): string[] {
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

function withPrefix(drafts: NamedTask[], prefix: string): Task[] {
  const listed = new Set(drafts.map(({ name }) => nameKey(name)));
  const rename = (name: string) => (listed.has(nameKey(name)) ? `${prefix}-${name}` : name);
  return drafts.map((draft) => {
    const name = rename(draft.name);
    const [after, withResults] = [draft.after.map(rename), draft.withResults?.map(rename)];
    if (name.length <= MAX_NAME_LENGTH) return { ...draft, name, after, withResults };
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
