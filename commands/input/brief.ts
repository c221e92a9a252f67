import * as v from 'valibot';
import { text } from '../../registry/fields.ts';
import { ForksError } from '../../system/errors.ts';
import type { Context } from '../core/command.ts';
import { assertSize, badText, readText, type TextKind } from './text-source.ts';

export const BRIEF: TextKind = { noun: 'brief', maxMegabytes: 5 };
const LARGE_BRIEF_BYTES = 100_000;

export const BRIEF_FLAGS = {
  brief: v.optional(text('File with the brief, or - for standard input')),
  prompt: v.optional(v.pipe(v.string(), v.description('The brief itself'))),
};

interface BriefInput {
  brief?: string;
  prompt?: string;
}

export async function readBrief(input: BriefInput, context: Context): Promise<string> {
  const brief = await readBriefIfGiven(input, context);
  if (brief !== null) return brief;
  throw new ForksError(
    'bad_brief',
    'There is no brief.',
    'Give --prompt TEXT, --brief FILE or --brief -.',
  );
}

export async function readBriefIfGiven(
  { brief, prompt }: BriefInput,
  context: Context,
): Promise<string | null> {
  if (brief !== undefined && prompt !== undefined) {
    throw new ForksError(
      'bad_brief',
      'There are two briefs.',
      'Give --prompt or --brief, not both.',
    );
  }
  if (brief !== undefined)
    return checkedBrief(await readText(brief, BRIEF, context), `in ${brief}`);
  return prompt === undefined ? null : checkedBrief(prompt, 'in --prompt');
}

export function checkedBrief(brief: string, where: string): string {
  if (brief.trim() === '') throw badText(BRIEF, where, 'is empty', 'Say what the agent should do.');
  if (brief.includes('\0'))
    throw badText(BRIEF, where, 'is not text', 'Remove its NUL characters.');
  assertSize(Buffer.byteLength(brief), BRIEF, where);
  return brief;
}

export function briefWarnings(brief: string): string[] {
  const bytes = Buffer.byteLength(brief);
  if (bytes < LARGE_BRIEF_BYTES) return [];
  return [`The brief is large, ${Math.round(bytes / 1000)} KB, and every turn reads it again.`];
}
