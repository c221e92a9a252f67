import { latestResult } from '../../registry/result.ts';
import { latestSpec } from '../../registry/spec.ts';
import { committedConflicts, mergeCommit, openConflicts } from '../conflicts.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { someFiles } from '../wording.ts';
import type { Check, MergeWorktree } from './merge-worktree.ts';
import { leftOut, type MergeOutcome, type Refusal } from './outcome.ts';
import type { TargetBranch } from './target.ts';

export interface Checking {
  check: string | undefined;
  /** Undefined for each fork's own. */
  setup: string | undefined;
  maxMinutes: number;
  spare: string[];
}

/** Lands forks on the target, each only once the merged result has passed the check. */
export class Merger {
  readonly #target: TargetBranch;
  readonly #worktree: MergeWorktree;
  readonly #checking: Checking;
  /** Whether the check passes, for the commits of the target on which it has run. */
  readonly #passes = new Map<string, boolean>();

  constructor(target: TargetBranch, worktree: MergeWorktree, checking: Checking) {
    this.#target = target;
    this.#worktree = worktree;
    this.#checking = checking;
  }

  async land(fork: ForkBranch): Promise<MergeOutcome> {
    // If the target moves during the check, the result was never tested, and it starts over.
    for (;;) {
      await this.#worktree.attend();
      const outcome = (await unreadiness(fork)) ?? (await this.#attempt(fork));
      if (outcome) return outcome;
    }
  }

  checkFor({ run, name, worktree }: ForkBranch): Check | null {
    const { check, setup = latestSpec(run, name)?.settings.setup } = this.#checking;
    if (check === undefined) return null;
    return { ...this.#checking, check, setup, subfolder: worktree.subfolder };
  }

  async #attempt(fork: ForkBranch): Promise<MergeOutcome | null> {
    const { name } = fork;
    const { repo, branch } = this.#target;
    const [tip, before] = await Promise.all([fork.tip(), this.#target.tip()]);
    if (tip === null) return leftOut(fork, 'no_branch', 'Its branch has been deleted.');
    if (await repo.isAncestor(tip, before)) return { kind: 'already_merged', name };
    if (!(await repo.try('merge-base', tip, before)).ok) {
      return leftOut(fork, 'no_branch', `It has no history in common with ${branch}.`);
    }
    const marked = await committedConflicts(repo, before, tip);
    if (marked.length > 0) {
      return leftOut(
        fork,
        'conflict',
        `It committed conflict markers in ${someFiles(marked)}.`,
        marked,
      );
    }

    const git = await this.#worktree.checkOut(before);
    const conflicts = await mergeCommit(git, tip, `Merge fork ${name}`, '--no-ff');
    if (conflicts.length > 0) {
      const detail = `It conflicts with ${branch} in ${someFiles(conflicts)}.`;
      return leftOut(fork, 'conflict', detail, conflicts);
    }
    const commit = (await git.run('rev-parse', 'HEAD')).trim();
    const refusal = await this.#check(fork, before, commit);
    if (refusal) return refusal;
    return (await this.#target.advance(before, commit)) ? { kind: 'landed', name, commit } : null;
  }

  async #check(fork: ForkBranch, before: string, merged: string): Promise<Refusal | null> {
    const check = this.checkFor(fork);
    const failure = check && (await this.#worktree.try(check));
    this.#passes.set(merged, !failure);
    if (!check || !failure) return null;

    const files = await this.#target.repo.changedFiles(before, merged);
    const refusal = {
      ...leftOut(fork, failure.reason, failure.detail, files),
      output: failure.output,
    };
    if (failure.reason === 'timeout' || (await this.#passesAlone(before, check))) return refusal;
    // Paying a fork to mend what it did not break would be a waste.
    const detail = `${failure.detail} ${this.#target.branch} fails without this fork too.`;
    return { ...refusal, reason_detail: detail, isMendable: false };
  }

  async #passesAlone(commit: string, check: Check): Promise<boolean> {
    if (!this.#passes.has(commit)) {
      await this.#worktree.checkOut(commit);
      this.#passes.set(commit, (await this.#worktree.try(check)) === null);
    }
    return this.#passes.get(commit) === true;
  }
}

/** Why a fork cannot land whatever the target holds, or null. */
export async function unreadiness(fork: ForkBranch): Promise<Refusal | null> {
  const result = latestResult(fork.run, fork.name);
  // It was ok until a merge called it, so no later merge may just skip it.
  const unresolved = fork.wasAskedToMend() ? 'unresolved' : null;
  if (!result) return leftOut(fork, unresolved ?? 'unfinished', 'It has not finished.');
  if (result.status !== 'ok') {
    const why = result.reason === null ? '' : ` (${result.reason})`;
    const open = unresolved && fork.isCheckedOut() ? await openConflicts(fork.git) : [];
    const detail = `${result.job} ended as ${result.status}${why}.`;
    return leftOut(fork, unresolved ?? 'not_ok', detail, open);
  }
  if (fork.work()?.state !== 'unsaved' || !fork.hasFolder()) return null;
  if (!fork.isCheckedOut()) {
    return leftOut(fork, 'uncommitted', 'Its worktree has lost its .git file.');
  }

  const open = await openConflicts(fork.git);
  if (open.length > 0) {
    return leftOut(fork, 'conflict', `It left conflicts in ${someFiles(open)}.`, open);
  }
  const files = await fork.uncommittedFiles();
  const detail = `Its work could not be committed. Commit it in ${fork.worktree.path}.`;
  return files.length > 0 ? leftOut(fork, 'uncommitted', detail, files) : null;
}
