import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { orNull } from '../../system/errors.ts';
import { plural, someOf } from '../../system/text.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { countUnsigned } from '../signing.ts';

const COMMIT_HOOKS = [
  'pre-commit',
  'pre-merge-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
  'post-merge',
];

/** How the commits that have landed differ from those that the user would have made. */
export async function commitWarnings(
  repo: Git,
  { before, after, signs }: { before: string; after: string; signs: boolean },
  signingProblem: string | null,
): Promise<string[]> {
  if (after === before) return [];
  const hooks = commitHooks(repo);
  const unsigned = signs ? await countUnsigned(repo, before, after) : 0;
  const why = signingProblem
    ? `Signing failed: ${signingProblem}`
    : 'Forks made them. With --squash, only commits that the merge signs would land.';
  return [
    hooks.length > 0 &&
      `The repository's commit hooks were skipped: ${hooks.join(', ')}. Put what they test in --check.`,
    unsigned > 0 &&
      `commit.gpgSign is on, but ${plural(unsigned, 'commit')} landed unsigned. ${why}`,
  ].filter((warning) => warning !== false);
}

export async function uncommittedWarnings(branches: ForkBranch[]): Promise<string[]> {
  const warnings: string[] = [];
  for (const branch of branches) {
    const files = await branch.uncommittedFiles();
    if (files.length === 0) continue;
    warnings.push(`${branch.name}: not committed, and so not merged: ${someOf(files)}.`);
  }
  return warnings;
}

/** The hooks that the user's own commit or merge would run, and that ours never do. */
function commitHooks(repo: Git): string[] {
  const folder = repo.ask('rev-parse', '--git-path', 'hooks');
  if (folder === null) return [];
  const isExecutable = (path: string) => orNull(() => accessSync(path, constants.X_OK)) !== null;
  return COMMIT_HOOKS.filter((hook) => isExecutable(resolve(repo.cwd, folder, hook)));
}
