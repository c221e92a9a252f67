import { parse } from 'node:path';
import { orNull } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';
import { BRIEF, checkedBrief } from '../input/brief.ts';
import { imagePaths } from '../input/images.ts';
import { readReview } from '../input/review.ts';
import { readTextFile } from '../input/text-source.ts';
import { deriveName } from './formats/names.ts';
import { assertTotalSize, badTasks, isBlank, LINE, listOf, type Row } from './formats/row.ts';
import type { OwnFields } from './own-fields.ts';
import { isDataField, ownFieldsOf } from './own-fields.ts';
import type { Task } from './task.ts';
import type { Template } from './template.ts';
export interface Draft extends Task {
  name: string;
  where: string;
  answerSchemaFile: string | undefined;
  isNameDerived: boolean;
  usesTemplate: boolean;
  hasGap: boolean;
}

/** Makes a task of each row of one list. */
export class RowReader {
  readonly #template: Template | null;
  readonly #folder: string;
  readonly #context: Context;
  #totalLength = 0;

  constructor(template: Template | null, folder: string, context: Context) {
    this.#template = template;
    this.#folder = folder;
    this.#context = context;
  }

  /** @param used The keys of the fields that the list uses as data. */
  read(row: Row, used: ReadonlySet<string>): Draft {
    const own = ownFieldsOf(row, used);
    const { name, prompt: _prompt, brief: _brief, after = [], image = [], ...rest } = own;
    const {
      answer_schema: schema,
      attempts,
      context,
      with_results,
      review_brief,
      ...settings
    } = rest;
    if (review_brief)
      settings.review = readReview(
        { ...settings, review_brief: this.#locate(review_brief) },
        this.#context,
      );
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
      attempts,
      context,
      withResults: with_results,
      answerSchemaFile: schema && this.#locate(schema),
      fields: dataFields(row),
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

export function dataFields({ fields }: Row): Record<string, unknown> {
  const data = [...fields].filter(([key]) => isDataField(key));
  // An alias in YAML can make a value contain itself.
  const writable = data.filter(([, { value }]) => orNull(() => JSON.stringify(value)) !== null);
  return Object.fromEntries(writable.map(([, { label, value }]) => [label, value]));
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
