// The fields of a row that mean something to forks. The rest are data for the template.

import * as v from 'valibot';
import { list, text, whole } from '../../registry/fields.ts';
import { NameSchema, PatternSchema } from '../../registry/names.ts';
import {
  GivenSettingsSchema,
  ISOLATION_FLAGS,
  JOB_FLAGS,
  WORK_FLAGS,
} from '../../registry/settings.ts';
import { isSlipOf } from '../../system/spelling.ts';
import { oneLine } from '../../system/text.ts';
import { splitList } from '../input/split-list.ts';
import { badTasks, fieldKey, isBlank, isScalar, type Row } from './formats/row.ts';

/** A file may have come from anywhere, so it cannot give a fork the user's rights. */
const ISOLATION_FIELDS = v.omit(v.object(ISOLATION_FLAGS), [
  'trust_project',
  'allow_read',
  'allow_write',
  'unconfined_checks',
]).entries;

/** These have everyday names, so a column that the list uses as data is not taken for one. */
const SETTINGS_UNLESS_USED = {
  ...ISOLATION_FIELDS,
  answer_schema: v.optional(text('File with the schema')),
  review_brief: v.optional(text('File with the criteria')),
  attempts: v.optional(whole(1, 'How often to start it')),
  context: v.optional(list('Globs')),
  with_results: v.optional(v.array(PatternSchema)),
};

const OwnFieldsSchema = v.object({
  name: v.optional(NameSchema),
  prompt: v.optional(v.string('give text')),
  brief: v.optional(text('File with the brief')),
  after: v.optional(v.array(NameSchema)),
  image: v.optional(list('Image files')),
  ...JOB_FLAGS,
  ...WORK_FLAGS,
  ...SETTINGS_UNLESS_USED,
});
export type OwnFields = v.InferOutput<typeof OwnFieldsSchema>;

const OWN = new Map(
  Object.entries(OwnFieldsSchema.entries).map(([name, { wrapped }]) => [
    fieldKey(name),
    { name, type: wrapped.type },
  ]),
);
const MAY_BE_DATA = Object.keys(SETTINGS_UNLESS_USED).map(fieldKey);
const NOT_PER_TASK = Object.keys(GivenSettingsSchema.entries)
  .map(fieldKey)
  .filter((key) => !OWN.has(key));
/** Everyday words are one letter away from these: task, space, game, remove, content. */
const NEVER_SUGGESTED = ['ask', 'spare', 'name', 'remote', 'copy', 'context', 'attempts', 'review'];

const YES = /^(true|yes|y|on|1)$/i;
const NO = /^(false|no|n|off|0)$/i;
/** A comma before three digits may separate thousands, so that is left to be refused. */
const DECIMAL = /^-?(\d+\.?\d*|\.\d+|\d+,\d\d?)(e[-+]?\d+)?$/i;

export function isOwnField(key: string): boolean {
  return OWN.has(key);
}

/** Whether a column is kept among the task's data, for a variable or a later `merge --message`. */
export function isDataField(key: string): boolean {
  return !OWN.has(key) || MAY_BE_DATA.includes(key);
}

/** Whether a list would take a field of this name as a setting, or refuse it. */
export function isReservedField(label: string): boolean {
  const key = fieldKey(label);
  return isOwnField(key) || NOT_PER_TASK.includes(key) || meantSetting(key) !== undefined;
}

/**
 * Validated by the schemas of the flags. A blank field counts as not given.
 * @param used The keys of the fields that the list uses as data.
 */
export function ownFieldsOf({ fields }: Row, used: ReadonlySet<string>): OwnFields {
  const given = [...fields].flatMap(([key, { value }]) => {
    const own = isDataField(key) && used.has(key) ? undefined : OWN.get(key);
    return own && !isBlank(value) ? [[own.name, typedValue(own, value)]] : [];
  });
  const parsed = v.safeParse(OwnFieldsSchema, Object.fromEntries(given), { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [{ path, received, message }] = parsed.issues;
  const label = fields.get(fieldKey(String(path?.[0].key)))?.label;
  throw badTasks(
    `"${label}" cannot be ${oneLine(received, 80)}: ${message}.`,
    'Correct the value. If the field is only data for the prompt, give it another name.',
  );
}

/** A field that nothing uses may be a setting that the user counts on. */
export function assertNoStraySetting(key: string, label: string): void {
  if (NOT_PER_TASK.includes(key)) {
    throw badTasks(
      `"${label}" is set for a whole base or run, and cannot differ between tasks.`,
      'Give it to `forks train` or `forks init`, and remove or rename the field.',
    );
  }
  const meant = meantSetting(key);
  if (meant === undefined) return;
  throw badTasks(
    `A task has no setting "${label}".`,
    `Did you mean "${meant}"? If not, remove or rename the field.`,
  );
}

function meantSetting(key: string): string | undefined {
  return [...OWN].find(([own]) => !NEVER_SUGGESTED.includes(own) && isSlipOf(key, own))?.[1].name;
}

/** Tables and YAML give every value as text. What does not fit is left for the schema to refuse. */
export function typedValue(
  { name, type }: { name: string; type: string },
  value: unknown,
): unknown {
  if (Array.isArray(value))
    return value.map((item) => (isScalar(item) ? String(item).trim() : item));
  if (!isScalar(value)) return value;
  if (name === 'prompt') return String(value);

  const word = String(value).trim();
  if (name === 'after' || name === 'with_results') return word.split(/[\s,;]+/).filter(Boolean);
  if (type === 'array') return splitList(word);
  if (type === 'number' && DECIMAL.test(word)) return Number(word.replace(',', '.'));
  if (type === 'boolean' && (YES.test(word) || NO.test(word))) return YES.test(word);
  return word;
}
