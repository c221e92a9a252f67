import { basename, join, relative, sep } from 'node:path';
import type { Base } from '../../registry/bases.ts';
import {
  checkoutTop,
  gitFolder,
  isWithin,
  mainCheckoutTop,
  projectOfBare,
} from '../../registry/checkout.ts';
import { historyOf } from '../../registry/history.ts';
import { jobId } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import type { JobSettings } from '../../registry/settings.ts';
import { readSpec, type Worktree } from '../../registry/spec.ts';
import { worktreesFolder } from '../../registry/worktree-places.ts';
import { digest } from '../../system/digest.ts';
import { ForksError } from '../../system/errors.ts';
import { plural, someOf } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';
import { missingPackagesWarnings } from '../../workspace/lock-files.ts';
import { matchesIgnoredFile } from '../../workspace/prepare/copy.ts';
import { snapshotWorkingTree } from '../../workspace/snapshot.ts';
import type { Caller } from './planner.ts';

const BRANCH_FOLDER = 'forks';
/** It runs filters, which may hang, and only a warning depends on it. */
const STATUS_TIMEOUT_S = 10;

const MAX_SECRETS_NAMED = 20;
const WORKING_TREE_START = 'working-tree';

type StartSettings = Pick<JobSettings, 'start' | 'remote'>;

export interface WorktreePlan {
  /** @param settings One of those that the plan was made for. */
  worktreeOf(name: string, settings: StartSettings): Worktree;
  warnings: string[];
}

/** Decides where the forks of one launch work. The supervisor makes each worktree when it is due. */
export async function planWorktrees(
  caller: Caller,
  base: Base,
  jobs: JobSettings[],
): Promise<WorktreePlan> {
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
  const callersTop = mainCheckoutTop(caller.cwd) === repo ? checkoutTop(caller.cwd) : null;
  const isInCheckout = callersTop !== null && projectOfBare(gitFolder(callersTop)) === null;
  const git = new Git(isInCheckout ? callersTop : trainedIn, caller.env);
  const subfolder = relative(trainedIn, cwd).replaceAll(sep, '/');
  // A session has seen the user's uncommitted files, but those go to another machine only on request.
  const isFromSession =
    historyOf(caller.run, base.name).some((job) => job.training?.provenance.session) ||
    base.provenance.session !== undefined;
  const wantedBy = ({ start, remote }: StartSettings) =>
    start ?? (isFromSession && !remote ? WORKING_TREE_START : 'HEAD');
  const starts = new Map<string, PlannedStart>();
  for (const wanted of new Set(jobs.filter(({ worktree }) => worktree).map(wantedBy))) {
    starts.set(wanted, await planStart(git, wanted, subfolder));
  }
  const [first] = starts.values();
  assertBranchFolderFree(git);

  const source = git.at(trainedIn);
  const label = runLabel(caller.run, base.name);
  const folder = worktreesFolder(caller.run, repo, label, caller.env);
  return {
    worktreeOf(name, settings) {
      const start = starts.get(wantedBy(settings));
      if (!start) throw new Error(`No start was planned for ${name}.`);
      const { from, snapshot } = start;
      const branch = `${BRANCH_FOLDER}/${label}/${name}`;
      return { path: join(folder, name), branch, repo, from, snapshot, subfolder };
    },
    warnings: [
      ...[...starts.values()].flatMap(({ warnings }) => warnings),
      ...(first && jobs.some(getsNoPackages)
        ? await missingPackagesWarnings(source, first.from, subfolder)
        : []),
      ...(await unmatchedGlobWarnings(source, jobs)),
      ...(isWithin(trainedIn, folder) ? [insideWarning(folder)] : []),
    ],
  };
}

interface PlannedStart extends Pick<Worktree, 'from' | 'snapshot'> {
  warnings: string[];
}

async function planStart(git: Git, wanted: string, subfolder: string): Promise<PlannedStart> {
  const isSnapshot = wanted === WORKING_TREE_START;
  const from = await startingCommit(git, isSnapshot ? 'HEAD' : wanted);
  const { commit, secrets } = isSnapshot
    ? await snapshotWorkingTree(git)
    : { commit: from, secrets: [] };
  if (git.ask('cat-file', '-t', `${commit}:${subfolder}`) !== 'tree') {
    throw new ForksError(
      'no_commit',
      `The base was trained in ${subfolder}/, which ${wanted} does not have, so no worktree would.`,
      'Commit that folder, or leave out --worktree.',
    );
  }
  const warnings = wanted === 'HEAD' ? await uncommittedWarnings(git) : [];
  if (secrets.length > 0) {
    warnings.push(
      `Worktrees start without these untracked secrets: ${someOf(secrets, MAX_SECRETS_NAMED)}.`,
    );
  }
  return { from, snapshot: commit === from ? undefined : commit, warnings };
}

async function startingCommit(git: Git, wanted: string): Promise<string> {
  const commit = wanted === 'HEAD' ? git.head() : await git.commitOf(wanted);
  if (commit) return commit;
  throw new ForksError(
    'no_commit',
    `--worktree starts from ${wanted}, and git finds no commit for that in ${git.cwd}.`,
    'Commit first (`git status` there says what is wrong), give another --start, or leave out --worktree.',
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

/** Branches and worktrees outlive a deleted run. The time of training tells its successor's apart. */
export function runLabel(run: Run, base: string): string {
  const trainedAt = readSpec(run, jobId(base, 1))?.created_at;
  const words = basename(run.dir).match(/\w+/g) ?? [];
  return [...words, digest(`${run.dir}\n${trainedAt}`, 6)].join('-');
}

async function uncommittedWarnings(git: Git): Promise<string[]> {
  const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=normal'];
  const status = git.limited({ timeoutS: STATUS_TIMEOUT_S }).list('status', ...flags);
  const files = (await status.catch(() => [])).map((entry) => entry.slice('XY '.length));
  if (files.length === 0) return [];
  const changes = plural(files.length, 'uncommitted change');
  return [
    `Worktrees start from HEAD, so forks will not see ${changes}: ${someOf(files)}. To give them those, add --start working-tree.`,
  ];
}

function getsNoPackages({ worktree, setup, copy = [] }: JobSettings): boolean {
  return worktree === true && setup === undefined && copy.length === 0;
}

/** A worker copies from its own clone, which cannot be seen from here. */
async function unmatchedGlobWarnings(source: Git, jobs: JobSettings[]): Promise<string[]> {
  const globs = jobs.flatMap(({ remote, copy = [] }) => (remote ? [] : copy));
  const unmatched: string[] = [];
  for (const glob of new Set(globs)) {
    if (!glob.startsWith('!') && !(await matchesIgnoredFile(source, glob))) unmatched.push(glob);
  }
  if (unmatched.length === 0) return [];
  return [
    `--copy takes files that git ignores, and ${source.cwd} has none for ${someOf(unmatched)}.`,
  ];
}

/** As when the home folder is the repository. */
function insideWarning(folder: string): string {
  return `${folder} lies inside the checkout. Choose a place for worktrees with \`forks init --worktree-dir DIR\`.`;
}
