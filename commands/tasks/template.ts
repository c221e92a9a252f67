import { isSlipOf } from '../../system/spelling.ts';
import { badTasks, type Cell, fieldKey, isBlank, listOf, type Row } from './formats/row.ts';

/** `{{x}}` and `{ x }` belong to other languages, and are also how to keep a field's name as text. */
const BRACES = /\{\{[^{}\n]*\}\}|\{(?=\S)([^{}\n]{1,100})(?<=\S)\}/g;
/** Braces that look meant as a field, unlike `${HOME}`, `{1,3}` or `{a: 1}`. */
const FIELD_LIKE = /(?<![${])\{(\p{L}[\p{L}\p{N}_ -]{0,99})(?<! )\}/gu;

/** The keys of everything in the text that a field of that name would fill. */
export function placeholderKeys(text: string): string[] {
  return [...new Set(placeholderLabels(text).map(fieldKey))];
}

export function placeholderLabels(text: string): string[] {
  return [...text.matchAll(BRACES)].flatMap(([, label]) => label ?? []);
}

/** Every field that any row has, by its key. */
export function labelsOf(rows: Row[]): Map<string, string> {
  return new Map(
    rows.flatMap(({ fields }) => [...fields].map(([key, { label }]) => [key, label] as const)),
  );
}

/** The words between those braces of the text that look meant as a field. */
export function fieldLikeWords(text: string): string[] {
  return [...new Set([...text.matchAll(FIELD_LIKE)].flatMap(([, word]) => word ?? []))];
}

/** A brief with `{field}` in it, checked against the fields of one list. */
export class Template {
  /** The keys of the fields that it uses, in its own order. */
  readonly used: string[];
  readonly warnings: string[];
  readonly #text: string;
  readonly #labels: ReadonlyMap<string, string>;

  /** @param labels Every field that any row has, by its key. */
  constructor(text: string, labels: ReadonlyMap<string, string>) {
    this.#text = text;
    this.#labels = labels;
    this.used = placeholderKeys(text).filter((key) => labels.has(key));

    const unknown = fieldLikeWords(text).filter((word) => !labels.has(fieldKey(word)));
    for (const word of unknown) this.#assertNoMistake(word);
    const braced = listOf(unknown.map((word) => `{${word}}`));
    this.warnings =
      unknown.length > 0 ? [`No task has these fields, so they stay as text: ${braced}.`] : [];
  }

  /** The row's value for each field in `used`. */
  valuesOf({ fields }: Row): Map<string, string> {
    const found = this.used.map((key) => fields.get(key));
    const isEmpty = found.every((field) => isBlank(field?.value));
    return new Map(
      this.used.map((key, index) => {
        const field = found[index];
        if (field && !isEmpty) return [key, textOf(field)];
        throw badTasks(
          `This task has no value for {${this.#labels.get(key)}}.`,
          'Give it one, or a "prompt" of its own.',
        );
      }),
    );
  }

  /** In one pass, so that a value which contains a placeholder stays as it is. */
  fill(values: ReadonlyMap<string, string>): string {
    return this.#text.replace(BRACES, (whole, label: string | undefined) =>
      label === undefined ? whole : (values.get(fieldKey(label)) ?? whole),
    );
  }

  #assertNoMistake(word: string): void {
    const meant = [...this.#labels].find(([key]) => isSlipOf(fieldKey(word), key))?.[1];
    if (meant === undefined && this.used.length > 0) return;
    const advice = meant === undefined ? 'Use one of them.' : `Did you mean {${meant}}?`;
    throw badTasks(
      `The prompt has {${word}}, but the fields of the tasks are ${listOf([...this.#labels.values()])}.`,
      `${advice} To keep it as text, write { ${word} }.`,
    );
  }
}

export function textOf({ label, value }: Cell): string {
  if (Array.isArray(value)) return value.map((item) => scalarText(label, item)).join(', ');
  return scalarText(label, value);
}

function scalarText(label: string, value: unknown): string {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw badTasks(`The number in "${label}" is too long to read exactly.`, 'Put it in quotes.');
  }
  if (typeof value !== 'object') return String(value);
  try {
    return value === null ? '' : JSON.stringify(value);
  } catch {
    throw badTasks(`The value of "${label}" cannot be written out.`, 'Give it as text.');
  }
}
