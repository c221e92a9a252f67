import * as v from 'valibot';
import { text } from '../../registry/fields.ts';
import { ForksError } from '../../system/errors.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';
import type { TextKind } from './text-source.ts';
import { badText, readTextFile } from './text-source.ts';

const REVIEW_BRIEF: TextKind = { noun: 'brief', maxMegabytes: 0.1 };

export const REVIEW_BRIEF_FLAG = {
  review_brief: v.optional(text('File with the criteria of --review')),
};

/** The criteria, from either flag. */
export function readReview(
  { review, review_brief: file }: { review?: string; review_brief?: string },
  { cwd }: Context,
): string | undefined {
  if (file === undefined) return review;
  if (review !== undefined) {
    const hint = 'Give --review or --review-brief, not both.';
    throw new ForksError('bad_brief', 'There are two sets of criteria.', hint);
  }
  const path = resolvePath(file, cwd);
  const criteria = readTextFile(path, REVIEW_BRIEF);
  if (criteria.trim() !== '') return criteria;
  throw badText(REVIEW_BRIEF, path, 'is empty', 'Say what the reviewer should look for.');
}
