import { readLanding } from '../../registry/landing.ts';
import { readResult } from '../../registry/result.ts';
import { jobsOf, readSpec } from '../../registry/spec.ts';
import { taskTitle } from '../../registry/task-title.ts';
import { clip } from '../../system/text.ts';
import type { ForkBranch } from '../fork-branch.ts';

/** The message is an argument, and Windows allows 32,767 characters for them all. */
const MAX_MESSAGE_LENGTH = 8000;
/** `git log` would hand these to a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** @param given The user's own words for this fork, if any. */
export function commitMessage(fork: ForkBranch, isSquash: boolean, given?: string): string {
  const subject = given ?? `${isSquash ? '' : 'Merge: '}${taskTitle(fork.run, fork.name)}`;
  const paragraphs = [subject, ...reportsOf(fork)].map((text) => text.trim());
  return clip(paragraphs.join('\n\n').replace(CONTROL_CHARACTERS, ''), MAX_MESSAGE_LENGTH);
}

/** What it said of the work that is new since it last landed. How it mended a merge is no news. */
function reportsOf(fork: ForkBranch): string[] {
  const { run, name } = fork;
  const specs = jobsOf(run, name).flatMap((job) => readSpec(run, job) ?? []);
  const lastStart = specs.findLastIndex(({ kind }) => kind === 'fork');
  const results = specs
    .filter((spec, index) => index >= lastStart && fork.catchUpOf(spec) === undefined)
    .flatMap(({ job }) => readResult(run, job) ?? [])
    .filter(({ status, reason }) => status === 'ok' || reason === 'check_failed');
  const mergedAt = readLanding(run, name)?.merged_at ?? '';
  const fresh = results.filter(({ ended_at }) => ended_at > mergedAt);
  return [...new Set((fresh.length > 0 ? fresh : results).flatMap(({ answer }) => answer || []))];
}
