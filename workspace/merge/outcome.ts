// How one fork fares in a merge.
import * as v from 'valibot';

export const LandedSchema = v.object({
  name: v.string(),
  /** The merge commit, or the squashed one. */
  commit: v.string(),
  /** With --dry-run: the first line of that commit's message. */
  subject: v.optional(v.string()),
  /** It landed after mending its conflict or the check. */
  resolved: v.optional(v.literal(true)),
});
export type Landed = v.InferOutput<typeof LandedSchema>;

export const LeftOutSchema = v.object({
  name: v.string(),
  reason: v.picklist([
    'conflict',
    'check_failed',
    'setup_failed',
    'timeout',
    'dependency_failed',
    'unresolved',
    'not_ok',
    'unfinished',
    'uncommitted',
    'no_branch',
    'needs_working_tree',
    'dropped',
    'undecided',
    'superseded',
  ]),
  reason_detail: v.string(),
  /** Those in conflict. After a failed check, those that the fork changes. */
  files: v.array(v.string()),
  omitted_files: v.optional(v.number()),
  /** The end of what the setup or check printed. */
  output: v.optional(v.string()),
});
export type LeftOut = v.InferOutput<typeof LeftOutSchema>;

export type MergeOutcome =
  | ({ kind: 'landed'; subject: string } & Landed)
  | { kind: 'already_merged'; name: string; isUnchanged: boolean }
  | ({ kind: 'left_out'; isResolvable: boolean } & LeftOut);

export type Refusal = Extract<MergeOutcome, { kind: 'left_out' }>;

export function leftOut(
  { name }: { name: string },
  reason: LeftOut['reason'],
  detail: string,
  files: string[] = [],
): Refusal {
  const isResolvable = ['conflict', 'check_failed', 'unresolved'].includes(reason);
  return { kind: 'left_out', isResolvable, name, reason, reason_detail: detail, files };
}
