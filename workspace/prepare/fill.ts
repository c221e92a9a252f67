import { checkoutTop } from '../../registry/checkout.ts';
import { someOf } from '../../system/text.ts';
import type { Git } from '../git.ts';
import { copyIgnoredFiles } from './copy.ts';
import { fillSubmodules } from './submodules.ts';

/**
 * Gives a worktree what git leaves out of one, from the user's checkout. Returns warnings. Call it
 * again whenever the worktree has moved to another commit.
 */
export async function fillWorktree(
  checkout: Git,
  worktree: Git,
  copy: string[],
): Promise<string[]> {
  const missing = await fillSubmodules(checkout, worktree);
  const warnings = await copyIgnoredFiles(checkout, worktree, copy);
  if (missing.length === 0) return warnings;
  return [
    `The checkout lacks the commit of the submodule ${someOf(missing)}, so the worktree does too. ` +
      `Run \`git submodule update --init --recursive\` in ${checkout.cwd}.`,
    ...warnings,
  ];
}

/** Git in the checkout that a base was trained in, if that is known. The repository itself may be bare. */
export function checkoutToFillFrom(repo: Git, trainedIn: string | undefined): Git {
  return repo.at((trainedIn && checkoutTop(trainedIn)) || repo.cwd);
}
