// Reads an answer: whether the fork gave up, whether it fits its schema, and a reviewer's verdict.
// forks checks an `--answer-schema` itself, since the agent's own flag changes the prefix, and also a
// base's `--json-schema` that the provider got in a changed form, or not at all.

import * as v from 'valibot';
import { restoredAnswer } from '../../drivers/core/restore-answer.ts';
import { isNode } from '../../drivers/core/schema.ts';
import type { Ending, Review } from '../../registry/result.ts';
import { failed, ReviewSchema } from '../../registry/result.ts';
import { isRemote } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { readRange } from '../../system/files.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { parseJson } from '../../system/records.ts';
import { clip } from '../../system/text.ts';
import type { Job } from './job.ts';

const FENCED = /^```\w*[ \t]*\n(.*?)\n```[ \t]*$/gms;
/** Models like to set the word in bold, or as a heading. Under a schema it may be a JSON string. */
const BLOCKED = /^[\s*_#`"]*BLOCKED[*_`]*:[*_`]*(.*)/s;
const MAX_DETAIL = 2000;

interface Said {
  /** Its path, if this job has written to it. */
  note?: string | null;
  answer?: string | null;
  output?: unknown;
}

export async function judgeAnswer(
  job: Job,
  ending: Ending,
  { answer = null, output = null, note = null }: Said,
): Promise<{ ending: Ending; answer: string | null; output: unknown }> {
  const hasAnswered = ending.status === 'ok' || ending.reason === 'no_result';
  const obstacle = job.fork && hasAnswered ? obstacleIn(job, answer, note) : null;
  if (obstacle !== null) return { ending: failed('blocked', obstacle), answer, output: null };

  const asked = ending.status === 'ok' ? answerToCheck(job, { answer, output }) : null;
  if (!asked) return { ending, answer, output };
  const problems =
    asked.output === undefined
      ? ['it is not JSON']
      : (await compileSchema(asked.schema))(asked.output);
  if (problems.length === 0) return { ending, answer: asked.answer, output: asked.output };
  const detail = `The answer does not match its schema: ${problems.join('; ')}.`;
  return { ending: failed('bad_output', clip(detail, MAX_DETAIL)), answer, output: null };
}

/** Only a clear approval is one. */
export function judgeVerdict(
  ending: Ending,
  { answer }: Said,
): { ending: Ending; review: Review | null } {
  if (ending.status !== 'ok') return { ending, review: null };
  const verdict = v.safeParse(ReviewSchema, jsonIn(answer ?? ''));
  if (!verdict.success) {
    const detail = clip(`The reviewer gave no verdict. It said: ${answer ?? ''}`, MAX_DETAIL);
    return { ending: failed('review_failed', detail), review: null };
  }
  const review = { ...verdict.output, reason: clip(verdict.output.reason, MAX_DETAIL) };
  return { ending: review.approve ? ending : failed('review_failed', review.reason), review };
}

/** Why the fork says that it cannot do its task. Where its agent enforces a schema, its note says so. */
function obstacleIn({ start }: Job, answer: string | null, note: string | null): string | null {
  const isInNote = note !== null && start.lineage.profile.json_schema !== null;
  const noted = isInNote ? orNull(() => readRange(note, 0, MAX_DETAIL).toString()) : null;
  const match = BLOCKED.exec(answer ?? '') ?? BLOCKED.exec(noted ?? '');
  return match && clip(match[1]?.trim() || 'It gave no reason.', MAX_DETAIL);
}

function answerToCheck(
  { spec, start, fork, driver }: Job,
  { answer, output }: Required<Omit<Said, 'note'>>,
) {
  const schema = fork?.answerSchema;
  if (schema !== undefined) return { schema, answer, output: jsonIn(answer ?? '') };

  const { text = '', original } = start.lineage.profile.json_schema ?? {};
  const unenforced = driver.models.fitSchema ? original : text;
  const [sent, given] = [text, unenforced ?? ''].map(parseJson);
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
