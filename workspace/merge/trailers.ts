// The lines that end a commit's message, such as `Signed-off-by: NAME`.

import { TRAILER } from '../change.ts';
import type { ForkBranch } from '../fork-branch.ts';

const TRAILER_PARAGRAPH = /\n\s*\n((?:[\w-]+: .+(?:\n[ \t].+)*(?:\n|$))+)$/;
/** Git wants an empty line before trailers, but these are meant as such without one. */
const CLOSING_CREDITS = /((?:\n[\w-]+-by: .+)+)$/i;

export function splitTrailers(message: string): { text: string; trailers: string[] } {
  const whole = message.replaceAll('\r\n', '\n').trim();
  const found = whole.match(TRAILER_PARAGRAPH) ?? whole.match(CLOSING_CREDITS);
  return { text: whole.slice(0, found?.index), trailers: listOf(found?.[1] ?? '') };
}

/** Those of the fork's own commits, oldest first, and of none that it has caught up with. */
export function ownTrailers(branch: ForkBranch, tip: string): string[] {
  const bases = [branch.worktree.from, ...(branch.work()?.bases ?? [])];
  const format = '--format=%(trailers:only,unfold)';
  const flags = ['--reverse', '--first-parent', '--no-show-signature', '--ignore-missing', format];
  return listOf(branch.repo.ask('log', ...flags, tip, '--not', ...bases, '--') ?? '');
}

/** A copied trailer of ours would pass for another fork's landing. */
function listOf(block: string): string[] {
  const trailers = block.replace(/\n[ \t]+/g, ' ').split('\n');
  return trailers.filter((line) => line !== '' && !line.includes(`${TRAILER}:`));
}
