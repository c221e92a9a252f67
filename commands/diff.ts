import * as v from 'valibot';
import { flag, text } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { latestResult } from '../registry/result.ts';
import { ForksError } from '../system/errors.ts';
import { FileChangeSchema, fileChanges, patchOf } from '../workspace/changes.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun, quoteForShell } from './core/open-run.ts';
import { countOmitted } from './core/size.ts';
import { isCleaned, selectBranch } from './input/select-branch.ts';

export const diff = defineCommand({
  name: 'diff',
  group: 'Land',
  summary: 'Show what a worktree fork changed',
  effect: 'read',
  positionals: ['name'],
  input: {
    name: v.pipe(NameSchema, v.description('The fork')),
    patch: v.optional(flag('Add the patch to the summary')),
    path: v.optional(text('Keep to this file or folder, given from the top of the repository')),
  },
  output: v.object({
    name: v.string(),
    branch: v.string(),
    /** Null once it is removed. */
    worktree: v.nullable(v.string()),
    /** The commits compared: where its own work began, and its latest. */
    from: v.string(),
    to: v.string(),
    files: v.array(FileChangeSchema),
    insertions: v.number(),
    deletions: v.number(),
    /** Files in its worktree that are not committed, and so are not in the diff. */
    uncommitted: v.array(v.string()),
    patch: v.optional(v.string()),
    /** Files that did not fit in the two lists. */
    omitted: v.optional(v.number()),
    /** A list or the patch is cut short. `--path` narrows them, and `--full` has them whole. */
    truncated: v.optional(v.literal(true)),
    next: v.nullable(v.string()),
  }),
  examples: ['diff auth', 'diff auth --patch --path src/auth'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const fork = selectBranch(opened, input.name, 'prefix');
    const to = await fork.tip();
    if (to === null) throw noBranch(fork);
    const range = { from: await fork.start(to), to, paths: input.path ? [input.path] : [] };
    const [changes, allUncommitted, wholePatch] = await Promise.all([
      fileChanges(fork.repo, range),
      fork.uncommittedFiles(),
      input.patch ? patchOf(fork.repo, range) : undefined,
    ]);

    const all = { files: changes, uncommitted: allUncommitted };
    const { files, uncommitted, lines } = opened
      .budget()
      .share({ ...all, lines: wholePatch?.split(/(?<=\n)/) ?? [] });
    const patch = wholePatch && lines.join('');
    const omitted = countOmitted(all, { files, uncommitted });
    const isCut = omitted !== undefined || patch !== wholePatch;
    const flags = `${input.patch ? ' --patch' : ''}${input.path ? ` --path ${quoteForShell(input.path)}` : ''}`;
    return {
      data: {
        name: fork.name,
        branch: fork.worktree.branch,
        worktree: fork.hasFolder() ? fork.worktree.path : null,
        from: range.from,
        to,
        files,
        insertions: changes.reduce((sum, file) => sum + (file.insertions ?? 0), 0),
        deletions: changes.reduce((sum, file) => sum + (file.deletions ?? 0), 0),
        uncommitted,
        patch,
        omitted,
        truncated: isCut || undefined,
        next: isCut ? opened.next(`diff ${fork.name}${flags} --full`) : mergeIfReady(opened, fork),
      },
    };
  },
});

function mergeIfReady(opened: OpenRun, fork: ForkBranch): string | null {
  const isReady = latestResult(opened.run, fork.name)?.status === 'ok' && !isCleaned(fork);
  return isReady ? opened.next(`merge ${fork.name}`) : null;
}

function noBranch(fork: ForkBranch): ForksError {
  const hasBegun = (fork.work()?.state ?? 'making') !== 'making';
  return new ForksError(
    'no_branch',
    `The branch of ${fork.name} has ${hasBegun ? 'been deleted' : 'not been made yet'}.`,
    `\`forks show ${fork.name}\` says how the fork stands.`,
  );
}
