import * as v from 'valibot';
import { flagName, text } from '../../registry/fields.ts';
import { PatternSchema } from '../../registry/names.ts';
import { usageError } from '../../system/errors.ts';
import { taskVariableName } from '../../workspace/variables.ts';
import type { Context } from '../core/command.ts';
import { readBrief, readBriefIfGiven } from '../input/brief.ts';
import { IMAGE_FLAG, imagePaths } from '../input/images.ts';
import { FORMATS } from './formats/read-list.ts';
import { fieldKey, LINE } from './formats/row.ts';
import type { TaskList } from './list.ts';
import { fieldLikeWords, placeholderKeys } from './template.ts';

export const TASK_FLAGS = {
  tasks: v.optional(
    text(
      'Start many: a file (lines, CSV, JSON, YAML), a folder of briefs, a JSON array, or - for standard input. Their fields fill {field} in the brief',
    ),
  ),
  tasks_format: v.optional(
    v.pipe(
      v.picklist(FORMATS, `give one of ${FORMATS.join(', ')}`),
      v.description('The format of --tasks (default: from its extension, or else its content)'),
    ),
  ),
  group_by: v.optional(text('Make one task of the rows that share this field, with {rows}')),
  where: v.optional(
    v.pipe(v.array(v.string()), v.description('Keep only the rows that match FIELD=GLOB')),
  ),
  after: v.optional(v.pipe(v.array(PatternSchema), v.description('Forks that must end ok first'))),
  ...IMAGE_FLAG,
};

const COMMAND_FLAGS = ['setup', 'check', 'on_done'] as const;

type Input = v.InferOutput<v.ObjectSchema<typeof TASK_FLAGS, undefined>> & {
  context?: string[];
  /** Where the forks work, if not in the caller's folder. */
  workFolder?: string;
  may_change?: string[];
} & Partial<Record<'name' | 'brief' | 'prompt' | (typeof COMMAND_FLAGS)[number], string>>;

/**
 * What `fork` was asked to start: a list, or one task.
 * @param otherUses Commands besides its flags that may use the tasks' fields.
 */
export async function readTasks(
  input: Input,
  context: Context,
  otherUses: (string | undefined)[] = [],
): Promise<TaskList> {
  const after = input.after ?? [];
  const images = imagePaths(input.image, context);
  const { tasks, warnings } =
    input.tasks === undefined
      ? await readSingle(input, context)
      : await readMany(input.tasks, input, context, otherUses);
  return {
    tasks: tasks.map((task) => ({
      ...task,
      after: [...after, ...task.after],
      images: [...images, ...task.images],
    })),
    warnings,
  };
}

async function readSingle(input: Input, context: Context): Promise<TaskList> {
  for (const flag of ['tasks_format', 'group_by', 'where'] as const) {
    if (input[flag]) throw usageError('fork', `${flagName(flag)} needs --tasks.`);
  }
  const prompt = await readBrief(input, context);
  const task = {
    name: input.name ?? null,
    prompt,
    after: [],
    images: [],
    settings: {},
    where: null,
  };
  const isForList = prompt.includes(`{${LINE}}`);
  const unfilled = `{${LINE}} stays as it is. To fill it from a list, add --tasks FILE, or --tasks - for a pipe.`;
  return { tasks: [task], warnings: isForList ? [unfilled] : [] };
}

async function readMany(
  source: string,
  input: Input,
  context: Context,
  otherUses: (string | undefined)[],
): Promise<TaskList> {
  if (source === '-' && input.brief === '-') {
    throw usageError('fork', 'Only one of --tasks and --brief can read standard input.');
  }
  const template = await readBriefIfGiven(input, context);
  assertNoFieldInCommands(input, template);
  const { readTaskList } = await import('./list.ts');
  return readTaskList(
    {
      source,
      format: input.tasks_format,
      template,
      prefix: input.name,
      commands: [input.setup, input.check, ...otherUses].join(),
      groupBy: input.group_by,
      where: input.where,
      workFolder: input.workFolder,
      globs: [...(input.context ?? []), ...(input.may_change ?? [])],
    },
    context,
  );
}

/** A list's text must never become shell code, so a field there would stay unfilled. */
function assertNoFieldInCommands(input: Input, template: string | null): void {
  const fields = [LINE, ...placeholderKeys(template ?? '')];
  for (const flag of COMMAND_FLAGS) {
    const word = fieldLikeWords(input[flag] ?? '').find((found) =>
      fields.includes(fieldKey(found)),
    );
    if (word === undefined) continue;
    throw usageError(
      'fork',
      `${flagName(flag)} has {${word}}, but fields fill only the brief. Use "$${taskVariableName(word)}", or give each task a "${flag}" field.`,
    );
  }
}
