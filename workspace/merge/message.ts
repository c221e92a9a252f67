import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import { landedAt } from '../../registry/landing.ts';
import { clip } from '../../system/text.ts';
import { TRAILER, trailerOf } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';

/** The message is an argument, and Windows allows 32,767 characters for them all. */
const MAX_MESSAGE_LENGTH = 8000;
/** `git log` would hand these to a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** @param given The user's own words for this fork, if any. */
export function commitMessage(
  branch: ForkBranch,
  tip: string,
  isMerge: boolean,
  given?: string,
  reports: 'new' | 'all' = 'new',
): string {
  const fork = existingFork(branch.run, branch.name);
  const subject = given ?? `${isMerge ? 'Merge: ' : ''}${fork.title()}`;
  const text = [subject, ...reportsOf(fork, reports)]
    .map((paragraph) => paragraph.trim())
    .join('\n\n')
    .replace(CONTROL_CHARACTERS, '')
    // A report that quotes `git log` must not pass for another fork's landing.
    .replaceAll(`${TRAILER}:`, TRAILER);
  return `${clip(text, MAX_MESSAGE_LENGTH)}\n\n${trailerOf(branch.worktree.branch, tip)}`;
}

/** `new` has what it said of the work since it last landed. */
function reportsOf(fork: Fork, which: 'new' | 'all'): string[] {
  const reports = fork.reports();
  const lastLanding = (which === 'new' && landedAt(fork.run, fork.name)) || '';
  const fresh = reports.filter(({ at }) => at > lastLanding);
  return [...new Set((fresh.length > 0 ? fresh : reports).map(({ text }) => text))];
}
