// `fork --context`: the files that each task needs beyond the base.

import { join, relative } from 'node:path';
import * as v from 'valibot';
import type { Base } from '../../registry/bases.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { expectedModel } from '../../supervisor/bases/expected.ts';
import type { PackedFile } from '../../supervisor/packing/pack.ts';
import type { FileSelection } from '../../supervisor/packing/project-files.ts';
import { roomForFiles } from '../../supervisor/packing/window.ts';
import type { Need } from '../../supervisor/plan/layer-plan.ts';
import { type ContextPlan, NO_CONTEXT, planContext } from '../../supervisor/plan/layers.ts';
import type { Planner } from '../../supervisor/plan/planner.ts';
import { ForksError } from '../../system/errors.ts';
import { clip } from '../../system/text.ts';
import type { OpenRun } from '../core/open-run.ts';
import { fieldKey, isBlank } from '../tasks/formats/row.ts';
import { atRow, type Task } from '../tasks/task.ts';
import type { DueTask } from './fork-selection.ts';

export const CONTEXT_FLAG = {
  context: v.optional(
    v.pipe(
      v.array(v.string()),
      v.description('Globs of files to give each task, with {field} filled in; "!" excludes'),
    ),
  ),
};

/** Braces with a comma belong to the glob, as in `*.{ts,js}`. */
const FIELD = /\{([^{},]+)\}/g;

export interface TaskContexts {
  warnings: string[];
  /** Layers are planned for the tasks that will start, so its answer holds only under the lock. */
  plan(due: DueTask[]): ContextPlan;
}

/** Reads the files of every task, so that a bad glob is refused before anything starts. */
export async function readContexts(
  { run, env, cwd }: OpenRun,
  { base, planner, readFrom }: { base: Base; planner: Planner; readFrom?: string },
  shared: string[] = [],
  tasks: Task[],
): Promise<TaskContexts> {
  const allTemplates = [...new Set([...shared, ...tasks.flatMap((task) => task.context ?? [])])];
  if (allTemplates.length === 0) return { warnings: [], plan: () => NO_CONTEXT };
  const packing = await import('../../supervisor/packing/project-files.ts');
  const { profile, head } = base;
  const denied = new Set(planner.allSettings.flatMap((settings) => settings.disallowed_tools));
  const model = expectedModel(profile, env);
  const subfolder = relative(checkoutTop(profile.cwd) ?? profile.cwd, profile.cwd);
  const root = readFrom === undefined ? profile.cwd : join(readFrom, subfolder);
  const project = await packing.ProjectFiles.list(root, env, [...denied], model);

  const room = roomForFiles(profile, head, env);
  const selections = new Map<string, FileSelection>();
  const selectionOf = (task: Task) => {
    const templates = [...shared, ...(task.context ?? [])];
    if (templates.length === 0) return null;
    const globs = templates.flatMap((template) => fillGlob(template, task));
    // A task that has no value for the fields of any glob needs no files.
    if (globs.length < templates.length && globs.every((glob) => glob.startsWith('!'))) return null;
    const key = JSON.stringify(globs);
    const selection =
      selections.get(key) ?? project.select(packing.rootedGlobs(globs, cwd, profile.cwd), room);
    selections.set(key, selection);
    return selection;
  };
  assertFieldsExist(allTemplates, tasks);
  for (const task of tasks) atRow(task.where, () => selectionOf(task));

  return {
    warnings: packing.omissionWarnings([...selections.values()].flatMap(({ leftOut }) => leftOut)),
    plan(due) {
      const needs = new Map<FileSelection, Need<PackedFile>>();
      for (const task of due) {
        const selection = selectionOf(task);
        if (!selection) continue;
        const need = needs.get(selection) ?? { tasks: [], files: selection.files };
        need.tasks.push(task.name);
        needs.set(selection, need);
      }
      return planContext(run, base, [...needs.values()]);
    },
  };
}

/** A list gives one glob for each of its items, and an empty field gives none. */
function fillGlob(template: string, task: Task): string[] {
  const [match] = template.matchAll(FIELD);
  if (!match) return [template];
  const [placeholder, label = ''] = match;
  const start = template.slice(0, match.index);
  const ends = fillGlob(template.slice(match.index + placeholder.length), task);
  return valuesOf(label, task).flatMap((value) => ends.map((end) => start + value + end));
}

function valuesOf(label: string, task: Task): string[] {
  const value = fieldOf(label, task)?.[1];
  const items = [value].flat().filter((item) => !isBlank(item));
  return items.map((item) => {
    if (typeof item !== 'object') return String(item).trim();
    throw badContext(`The value of {${label}} is not text.`, 'Give a path, or a list of paths.');
  });
}

function fieldOf(
  label: string,
  task: Task & { attemptOf?: string },
): [string, unknown] | undefined {
  const name = task.attemptOf ?? task.name;
  const fields = { ...(name !== null && { name }), ...task.fields };
  return Object.entries(fields).find(([key]) => fieldKey(key) === fieldKey(label));
}

function assertFieldsExist(templates: string[], tasks: Task[]): void {
  for (const [placeholder, label = ''] of templates.flatMap((text) => [...text.matchAll(FIELD)])) {
    if (tasks.some((task) => fieldOf(label, task))) continue;
    const known = [...new Set(tasks.flatMap(({ fields }) => Object.keys(fields ?? {})))];
    throw badContext(
      `--context has ${placeholder}, but no task has that field.`,
      known.length > 0
        ? `Use one of: ${clip(known.join(', '), 500)}.`
        : 'Fields come from --tasks.',
    );
  }
}

function badContext(message: string, hint: string): ForksError {
  return new ForksError('bad_glob', message, hint);
}
