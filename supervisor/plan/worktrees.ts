import { basename, relative, sep } from 'node:path';
import type { OpenRun } from '../../commands/core/open-run.ts';
import type { Base } from '../../registry/bases.ts';
import { checkoutTop, mainCheckoutTop } from '../../registry/checkout.ts';
import { jobId } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { readSpec, type Worktree } from '../../registry/spec.ts';
import { digest } from '../../system/digest.ts';
import { ForksError } from '../../system/errors.ts';
import { oneLine, plural } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';

const BRANCH_FOLDER = 'forks';
const MAX_FILES_SHOWN = 3;

export interface WorktreePlan {
  worktreeOf(name: string): Worktree;
  warnings: string[];
}

/** Decides where the forks of one launch work. The supervisor makes each worktree when it is due. */
export function planWorktrees({ run, context }: OpenRun, base: Base): WorktreePlan {
  const { cwd } = base.profile;
  const trainedIn = checkoutTop(cwd);
  const repo = mainCheckoutTop(cwd);
  if (trainedIn === null || repo === null) {
    throw new ForksError(
      'not_a_repository',
      `--worktree needs git, and ${base.name} was trained in ${cwd}, outside any repository.`,
      'Run `git init` there and commit, or leave out --worktree.',
    );
  }
  // The caller may stand in a linked worktree with a HEAD of its own, or in another repository.
  const callersTop = mainCheckoutTop(context.cwd) === repo ? checkoutTop(context.cwd) : null;
  const git = new Git(callersTop ?? trainedIn, context.env);
  const subfolder = relative(trainedIn, cwd).replaceAll(sep, '/');
  const from = startingCommit(git, subfolder);
  assertBranchFolderFree(git);

  const prefix = `${BRANCH_FOLDER}/${runLabel(run, base)}`;
  return {
    worktreeOf: (name) => ({
      path: run.path('worktrees', name),
      branch: `${prefix}/${name}`,
      repo,
      from,
      subfolder,
    }),
    warnings: uncommittedWarnings(git),
  };
}

function startingCommit(git: Git, subfolder: string): string {
  const head = git.head();
  if (head === null) {
    throw new ForksError(
      'no_commit',
      `--worktree starts from HEAD, and git finds no commit in ${git.cwd}.`,
      'Commit first (`git status` there says what is wrong), or leave out --worktree.',
    );
  }
  if (git.ask('cat-file', '-t', `${head}:${subfolder}`) === 'tree') return head;
  throw new ForksError(
    'no_commit',
    `The base was trained in ${subfolder}/, which HEAD does not have, so no worktree would.`,
    'Commit that folder, or leave out --worktree.',
  );
}

function assertBranchFolderFree(git: Git): void {
  if (git.ask('show-ref', '--verify', `refs/heads/${BRANCH_FOLDER}`) === null) return;
  throw new ForksError(
    'branch_taken',
    `Git cannot make branches under ${BRANCH_FOLDER}/ while a branch is named ${BRANCH_FOLDER}.`,
    `Rename it with \`git branch --move ${BRANCH_FOLDER} NEW\`.`,
  );
}

/** Branches outlive a deleted run. The time of training tells its successor's branches apart. */
function runLabel(run: Run, base: Base): string {
  const trainedAt = readSpec(run, jobId(base.name, 1))?.created_at;
  const words = basename(run.dir).match(/\w+/g) ?? [];
  return [...words, digest(`${run.dir}\n${trainedAt}`, 6)].join('-');
}

function uncommittedWarnings(git: Git): string[] {
  const status = git.ask('status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal');
  const files = (status ?? '').split('\0').filter(Boolean);
  if (files.length === 0) return [];
  const shown = files.slice(0, MAX_FILES_SHOWN).map((entry) => oneLine(entry.slice(3), 80));
  const listed = [...shown, ...(files.length > shown.length ? ['…'] : [])].join(', ');
  const changes = plural(files.length, 'uncommitted change');
  return [`Worktrees start from HEAD, so forks will not see ${changes}: ${listed}.`];
}
