// `--answer-schema`. forks checks the answer itself, since the agent's own flag changes the prefix.

import type { Ending } from '../../registry/result.ts';
import { failed } from '../../registry/result.ts';
import { answerSchemaOf, type Spec } from '../../registry/spec.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { parseJson } from '../../system/records.ts';
import { clip } from '../../system/text.ts';

const FENCED = /^```\w*[ \t]*\n(.*?)\n```[ \t]*$/gms;

export async function judgeAnswer(
  spec: Spec,
  ending: Ending,
  report: { answer?: string | null; output?: unknown },
): Promise<{ ending: Ending; output: unknown }> {
  const schema = answerSchemaOf(spec);
  if (schema === undefined || ending.status !== 'ok')
    return { ending, output: report.output ?? null };
  const output = jsonIn(report.answer ?? '');
  const problems =
    output === undefined ? ['it is not JSON'] : (await compileSchema(schema))(output);
  if (problems.length === 0) return { ending, output };
  const detail = `The answer does not match its schema: ${problems.join('; ')}.`;
  return { ending: failed('bad_output', clip(detail, 2000)), output: null };
}

/** Models often put it in a code block, or a sentence before it. */
function jsonIn(answer: string): unknown {
  const block = [...answer.matchAll(FENCED)].at(-1)?.[1] ?? '';
  const afterProse = answer.slice(Math.max(0, answer.search(/^[[{]/m)));
  return [answer, block, afterProse].map(parseJson).find((value) => value !== undefined);
}
