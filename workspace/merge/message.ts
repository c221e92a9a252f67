import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import { landedAt } from '../../registry/landing.ts';
import { clip } from '../../system/text.ts';
import { TRAILER, trailerOf } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { ownTrailers, splitTrailers } from './trailers.ts';

/** The message is an argument, and Windows allows 32,767 characters for them all. */
const MAX_MESSAGE_LENGTH = 8000;
/** `git log` would hand these to a terminal. */
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;
const CLOSING_WORDS =
  /\b((?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?):?\s+(?=(?:issues? )?(?:[\w./-]*#\d|GH-\d|http\S+\/issues\/\d))/gi;

/** @param given The user's own words for this fork, if any. */
export function commitMessage(
  branch: ForkBranch,
  tip: string,
  isMerge: boolean,
  given?: string,
  reports: 'new' | 'all' = 'new',
): string {
  const fork = existingFork(branch.run, branch.name);
  const wording = splitTrailers(given ?? `${isMerge ? 'Merge: ' : ''}${fork.title()}`);
  const text = [wording.text, ...reportsOf(fork, reports).map(closingNothing)]
    .map((paragraph) => paragraph.trim())
    .join('\n\n')
    .replace(CONTROL_CHARACTERS, '')
    // A report that quotes `git log` must not pass for another fork's landing.
    .replaceAll(`${TRAILER}:`, TRAILER);
  // A merge commit leaves the fork's commits in the history, with their trailers.
  const kept = isMerge ? [] : ownTrailers(branch, tip);
  const trailers = new Set([trailerOf(branch.worktree.branch, tip), ...kept, ...wording.trailers]);
  const ending = [...trailers].join('\n').replace(CONTROL_CHARACTERS, '');
  return `${clip(text, MAX_MESSAGE_LENGTH)}\n\n${ending}`;
}

/** The message of an earlier landing, for a later tip. */
export function withNewTip(message: string, branch: ForkBranch, tip: string): string {
  const { text, trailers } = splitTrailers(
    message.replace(new RegExp(`\\n${TRAILER}: .*`, 'g'), ''),
  );
  return `${text}\n\n${[trailerOf(branch.worktree.branch, tip), ...trailers].join('\n')}`;
}

/** What an earlier landing may have had from `--message`: its subject and its trailers. */
export function wordingOf(message: string): string {
  const subject = message
    .split('\n', 1)
    .join('')
    .replace(/^Merge: /, '');
  return `${subject}\n\n${splitTrailers(message).trailers.join('\n')}`;
}

/** A git host closes an issue for "Fixes #12", and not for "Fixes (see) #12". */
function closingNothing(report: string): string {
  return report.replace(CLOSING_WORDS, '$1 (see) ');
}

/** `new` has what it said of the work since it last landed. */
function reportsOf(fork: Fork, which: 'new' | 'all'): string[] {
  const reports = fork.reports();
  const lastLanding = (which === 'new' && landedAt(fork.run, fork.name)) || '';
  const fresh = reports.filter(({ at }) => at > lastLanding);
  return [...new Set((fresh.length > 0 ? fresh : reports).map(({ text }) => text))];
}
