import type { Squash } from '../../registry/landing.ts';
import { someOf } from '../../system/text.ts';
import { committedConflicts, mergeCommit } from '../conflicts.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { signHead } from '../signing.ts';
import { withSquashes } from '../squashes.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import { commitMessage } from './message.ts';
import { leftOut, type MergeOutcome, type Refusal } from './outcome.ts';
import { unreadiness } from './readiness.ts';
import type { Target } from './target.ts';

export interface Committing {
  isSquash: boolean;
  /** The user's own words, by fork. */
  messages: ReadonlyMap<string, string>;
  signs: boolean;
}

/** How a fork will fare if the check passes. */
export interface Draft {
  fork: ForkBranch;
  outcome: MergeOutcome;
  /** Where the target would stand after it. */
  head: string;
  /** The fork's commit that was merged. */
  tip?: string;
  squash?: Squash;
}

/** Makes the commit that would land a fork. It moves no branch. */
export class Committer {
  /** Why signing failed. It is not tried again, since each try may wait for a passphrase. */
  signingProblem: string | null = null;
  readonly #target: Target;
  readonly #worktree: MergeWorktree;
  readonly #options: Committing;
  /** The squashes of this merge, which are on record only once they are about to land. */
  readonly #drafted = new Map<string, Squash>();

  constructor(target: Target, worktree: MergeWorktree, options: Committing) {
    this.#target = target;
    this.#worktree = worktree;
    this.#options = options;
  }

  /** @param objection Keeps the fork out, unless it has landed already. */
  async draft(fork: ForkBranch, head: string, objection: Refusal | undefined): Promise<Draft> {
    const { repo, branch } = this.#target;
    const refuse = (outcome: Refusal): Draft => ({ fork, outcome, head });
    const unready = await unreadiness(fork);
    if (unready) return refuse(objection?.reason === 'superseded' ? objection : unready);
    const tip = await fork.tip();
    if (tip === null) return refuse(leftOut(fork, 'no_branch', 'Its branch has been deleted.'));

    const base = await this.withSquashes(fork, head);
    if (await repo.isAncestor(tip, base)) return this.#nothingNew(fork, head, tip);
    if (objection) return refuse(objection);
    if (tip === (await fork.start(tip))) return this.#nothingNew(fork, head, tip);
    const flaw = await this.#flawOf(fork, base, tip);
    if (flaw) return refuse(flaw);

    const git = await this.#worktree.checkOut(base);
    const conflicts = await mergeCommit(git, tip, `Merge fork ${fork.name}`, '--no-ff');
    if (conflicts.length === 0) return this.#commit(git, fork, head, tip);
    const detail = `It conflicts with ${branch} in ${someOf(conflicts)}.`;
    return refuse(leftOut(fork, 'conflict', detail, conflicts));
  }

  withSquashes(fork: ForkBranch, head: string): Promise<string> {
    return withSquashes(fork, head, this.#drafted);
  }

  async #flawOf(fork: ForkBranch, base: string, tip: string): Promise<Refusal | null> {
    const { repo, branch } = this.#target;
    if (!(await repo.try('merge-base', tip, base)).ok) {
      return leftOut(fork, 'no_branch', `It has no history in common with ${branch}.`);
    }
    const marked = await committedConflicts(repo, base, tip);
    const detail = `It committed conflict markers in ${someOf(marked)}.`;
    return marked.length > 0 ? leftOut(fork, 'conflict', detail, marked) : null;
  }

  /** Gives the files that `git` has just merged their real parents and message. */
  async #commit(git: Git, fork: ForkBranch, head: string, tip: string): Promise<Draft> {
    const { isSquash, messages, signs } = this.#options;
    const { name } = fork;
    if (isSquash && (await git.changedFiles(head, 'HEAD')).length === 0) {
      return { ...(await this.#nothingNew(fork, head, tip)), squash: this.#note(name, tip, head) };
    }
    const message = commitMessage(fork, isSquash, messages.get(name));
    let commit = await git.commitTree('HEAD', isSquash ? [head] : [head, tip], message);
    if (signs && this.signingProblem === null) {
      await git.run('update-ref', '--no-deref', 'HEAD', commit);
      this.signingProblem = await signHead(git);
      commit = (await git.run('rev-parse', 'HEAD')).trim();
    }
    const [subject = ''] = message.split('\n');
    const squash = isSquash ? this.#note(name, tip, commit) : undefined;
    return { fork, outcome: { kind: 'landed', name, commit, subject }, head: commit, tip, squash };
  }

  async #nothingNew(fork: ForkBranch, head: string, tip: string): Promise<Draft> {
    const isUnchanged = (await fork.repo.changedFiles(await fork.start(tip), tip)).length === 0;
    return { fork, outcome: { kind: 'already_merged', name: fork.name, isUnchanged }, head, tip };
  }

  #note(name: string, tip: string, commit: string): Squash {
    this.#drafted.set(name, { tip, commit });
    return { tip, commit };
  }
}
