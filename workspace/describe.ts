// What a job's result says about its fork's work.

import { noteSavedWork } from '../registry/landing.ts';
import type { Spec } from '../registry/spec.ts';
import { someOf } from '../system/text.ts';
import { fileChanges } from './changes.ts';
import { committedConflicts, openConflicts } from './conflicts.ts';
import type { ForkBranch } from './fork-branch.ts';
import { droppedStashEntries, mainCheckoutChanges } from './main-checkout.ts';
import { strayBranch } from './save.ts';
import { listSubmodules } from './submodules.ts';

export async function describeWork(
  fork: ForkBranch,
  spec: Spec,
): Promise<{ files: string[]; warnings: string[] }> {
  const { run, worktree } = fork;
  const change = await fork.change();
  if (change === null) throw new Error(`the branch ${worktree.branch} is gone.`);
  const { base, tip } = change;
  await fork.keep(change);
  const stray = strayBranch(fork, spec.job);
  const [changes, open, committed, outside, unstashed, strayTip] = await Promise.all([
    fileChanges(fork.repo, { from: base, to: tip, paths: [] }),
    fork.work()?.state === 'unsaved' ? openConflicts(fork.git) : [],
    committedConflicts(fork.repo, base, tip),
    mainCheckoutChanges(run, spec.job, fork.repo, fork.madeAt),
    droppedStashEntries(run, spec.job, fork.repo),
    fork.repo.tipOf(stray),
  ]);
  const files = changes.flatMap(({ path, old_path }) => [old_path ?? [], path].flat()).sort();
  noteSavedWork(run, fork.name, tip, files.length > 0);
  const sumOf = (kind: 'insertions' | 'deletions') =>
    changes.reduce((sum, change) => sum + (change[kind] ?? 0), 0);
  fork.record({ lines: { insertions: sumOf('insertions'), deletions: sumOf('deletions') } });
  const nested = await changedSubmodules(fork, files);
  const isBehind = spec.kind === 'fork' && base !== fork.work()?.bases.at(-1);

  const warnings = [
    outside.length > 0 &&
      `The main checkout changed while this fork had a shell: ${someOf(outside)}. ` +
        'Unless that was you, look at `git status` there.',
    unstashed.length > 0 &&
      'The stash lost an entry while this fork had a shell. Unless that was you, ' +
        `\`git stash store COMMIT\` puts it back: ${someOf(unstashed)}.`,
    open.length > 0 && `Its work is not committed, because conflicts are left in ${someOf(open)}.`,
    committed.length > 0 && `It committed conflict markers in ${someOf(committed)}.`,
    strayTip !== null &&
      `It left its branch, and what it did then conflicts with it. That work is on ${stray}.`,
    nested.length > 0 &&
      'A commit holds no file of a submodule or a nested repository, so anything that it wrote in ' +
        `${someOf(nested)} is only in its worktree.`,
    isBehind &&
      "It went on from its earlier work without what is new in HEAD or in its parents' work, " +
        'because the two conflict. `forks merge --resolve` can mend that.',
    files.length === 0 && open.length === 0 && 'It changed no file.',
  ];
  return { files, warnings: warnings.filter((warning) => warning !== false) };
}

async function changedSubmodules(fork: ForkBranch, committed: string[]): Promise<string[]> {
  const submodules = fork.isCheckedOut() ? await listSubmodules(fork.git) : [];
  if (submodules.length === 0) return [];
  const changed = new Set([...committed, ...(await fork.uncommittedFiles())]);
  return submodules.map(({ folder }) => folder).filter((folder) => changed.has(folder));
}

export async function generatedWarnings(fork: ForkBranch): Promise<string[]> {
  const paths = (await fork.generated.list()).map(({ path }) => path);
  if (paths.length === 0) return [];
  return [
    `Left out of its work, since only the checkout, setup or check changed them: ${someOf(paths)}. ` +
      'If they belong to it, use --keep-generated.',
  ];
}
