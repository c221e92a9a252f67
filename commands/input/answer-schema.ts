import * as v from 'valibot';
import { text } from '../../registry/fields.ts';
import { messageOf } from '../../system/errors.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { oneLine } from '../../system/text.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';
import type { TextKind } from './text-source.ts';
import { badText, readTextFile } from './text-source.ts';

const ANSWER_SCHEMA: TextKind = { noun: 'answer schema', maxMegabytes: 0.1 };

export const ANSWER_SCHEMA_FLAG = {
  answer_schema: v.optional(text("File with a JSON Schema that this fork's answer must match")),
};

/** The schema's JSON without its layout. */
export async function readAnswerSchema(file: string | undefined, { cwd }: Context) {
  if (file === undefined) return undefined;
  const path = resolvePath(file, cwd);
  const written = readTextFile(path, ANSWER_SCHEMA);
  try {
    await compileSchema(written);
    return JSON.stringify(JSON.parse(written));
  } catch (error) {
    const problem = `cannot be used: ${oneLine(messageOf(error), 500)}`;
    throw badText(
      ANSWER_SCHEMA,
      path,
      problem,
      'Give a JSON Schema of draft 7, 2019-09 or 2020-12.',
    );
  }
}
