// `redo --prompt`, filled in for each fork from its task.

import type { Fork } from '../../registry/fork.ts';
import { briefOf } from '../../registry/spec.ts';
import { checkedBrief } from '../input/brief.ts';
import { badTasks, rowOf } from './formats/row.ts';
import { withNestedFields } from './nested-fields.ts';
import { atRow } from './task.ts';
import { fieldLikeWords, labelsOf, placeholderLabels, Template } from './template.ts';

/** By the forks' names. `{prompt}` is the brief that a fork has had. */
export function newBriefs(forks: Fork[], text: string | null) {
  if (text === null || forks.length === 0)
    return { briefs: new Map<string, string>(), warnings: [] };
  const rows = withNestedFields(forks.map(taskRow), placeholderLabels(text));
  const isListed = forks.some(({ fields }) => fields !== undefined);
  // As in `fork`, a single task has no fields, so its other braces are text.
  const isPlain = !isListed && !fieldLikeWords(text).some((word) => /^(prompt|name)$/i.test(word));
  const template = isPlain ? null : new Template(text, labelsOf(rows));
  const tasks = new Set(forks.map(({ name, attemptOf }) => attemptOf ?? name));
  if (tasks.size > 1 && !template?.used.length) {
    throw badTasks(
      `The prompt has no {field}, so ${tasks.size} different tasks would become the same.`,
      "Put a field of their list in it, or {prompt} for each one's brief; or name one fork.",
    );
  }
  const briefs = rows.map((row) => {
    const fill = () => checkedBrief(template?.fill(template.valuesOf(row)) ?? text, 'of this task');
    return [row.where, atRow(row.where, fill)] as const;
  });
  return { briefs: new Map(briefs), warnings: template?.warnings ?? [] };
}

function taskRow(fork: Fork) {
  const prompt = briefOf(fork.run, (fork.task ?? fork.jobToRedo()).job);
  const own = rowOf(fork.name, Object.entries({ name: fork.attemptOf ?? fork.name, prompt }));
  const listed = rowOf(fork.name, Object.entries(fork.fields ?? {}));
  return { where: fork.name, fields: new Map([...own.fields, ...listed.fields]) };
}
