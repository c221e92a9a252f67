// `merge --message`, filled in for each fork from its task.
import { existingFork } from '../../registry/fork.ts';
import type { Run } from '../../registry/run.ts';
import { usageError } from '../../system/errors.ts';
import { oneLine, someOf } from '../../system/text.ts';
import { type Cell, fieldKey, isBlank, listOf } from './formats/row.ts';
import { withNestedFields } from './nested-fields.ts';
import { fieldLikeWords, labelsOf, placeholderLabels, Template } from './template.ts';

/** A value must not break the subject line, or bury it. */
const MAX_VALUE_LENGTH = 200;

/** A fork whose task lacks a field gets no entry, and so the default message. */
export function commitMessages(run: Run, names: string[], text: string | undefined) {
  const messages = new Map<string, string>();
  if (text === undefined || names.length === 0) return { messages, warnings: [] };
  if (!text.trim()) throw usageError('merge', '--message is blank.');
  const tasks = names.map((name) => ({ where: name, fields: fieldsOf(run, name) }));
  const rows = withNestedFields(tasks, placeholderLabels(text));
  const labels = labelsOf(rows);
  const unknown = fieldLikeWords(text).find((word) => !labels.has(fieldKey(word)));
  if (unknown !== undefined) {
    throw usageError(
      'merge',
      `--message has {${unknown}}, but the fields are ${listOf([...labels.values()])}. ` +
        `To keep it as text, write { ${unknown} }.`,
    );
  }

  const template = new Template(text, labels);
  for (const row of rows) {
    if (template.used.some((key) => isBlank(row.fields.get(key)?.value))) continue;
    const values = [...template.valuesOf(row)];
    const lines = values.map(([key, value]) => [key, oneLine(value, MAX_VALUE_LENGTH)] as const);
    messages.set(row.where, template.fill(new Map(lines)));
  }
  const lacking = names.filter((name) => !messages.has(name));
  const warning = `These lack a field of --message, and get the default: ${someOf(lacking)}.`;
  return { messages, warnings: lacking.length > 0 ? [warning] : [] };
}

/** The task's own fields come last, so they win. */
function fieldsOf(run: Run, name: string): Map<string, Cell> {
  const fork = existingFork(run, name);
  const fields = { name, task: fork.title(), ...fork.fields };
  return new Map(
    Object.entries(fields).map(([label, value]) => [fieldKey(label), { label, value }]),
  );
}
