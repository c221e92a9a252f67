// Holds an answer to its schema. forks checks an `--answer-schema` itself, since the agent's own flag
// changes the prefix, and also a base's `--json-schema` of which the agent got a changed form.

import { restoredAnswer } from '../../drivers/core/restore-answer.ts';
import { isNode } from '../../drivers/core/schema.ts';
import type { Ending } from '../../registry/result.ts';
import { failed } from '../../registry/result.ts';
import { isRemote } from '../../registry/spec.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { parseJson } from '../../system/records.ts';
import { clip } from '../../system/text.ts';
import type { Job } from './job.ts';

const FENCED = /^```\w*[ \t]*\n(.*?)\n```[ \t]*$/gms;

interface Said {
  answer?: string | null;
  output?: unknown;
}

export async function judgeAnswer(
  job: Job,
  ending: Ending,
  { answer = null, output = null }: Said,
): Promise<{ ending: Ending; answer: string | null; output: unknown }> {
  const asked = ending.status === 'ok' ? answerToCheck(job, { answer, output }) : null;
  if (!asked) return { ending, answer, output };
  const problems =
    asked.output === undefined
      ? ['it is not JSON']
      : (await compileSchema(asked.schema))(asked.output);
  if (problems.length === 0) return { ending, answer: asked.answer, output: asked.output };
  const detail = `The answer does not match its schema: ${problems.join('; ')}.`;
  return { ending: failed('bad_output', clip(detail, 2000)), answer, output: null };
}

function answerToCheck({ spec, start, fork }: Job, { answer, output }: Required<Said>) {
  const schema = fork?.answerSchema;
  if (schema !== undefined) return { schema, answer, output: jsonIn(answer ?? '') };

  const { text = '', original } = start.lineage.profile.json_schema ?? {};
  const [sent, given] = [text, original ?? ''].map(parseJson);
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  // The worker of a remote job has done this already.
  if (!isWork || isRemote(spec) || !isNode(sent) || !isNode(given)) return null;
  const restored = restoredAnswer(output, sent, given);
  return {
    schema: JSON.stringify(given),
    answer: JSON.stringify(restored) ?? null,
    output: restored,
  };
}

/** Models often put it in a code block, or a sentence before it. */
function jsonIn(answer: string): unknown {
  const block = [...answer.matchAll(FENCED)].at(-1)?.[1] ?? '';
  const afterProse = answer.slice(Math.max(0, answer.search(/^[[{]/m)));
  return [answer, block, afterProse].map(parseJson).find((value) => value !== undefined);
}
