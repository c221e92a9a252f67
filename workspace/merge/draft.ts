// Makes the commit that would land a fork's change, and nothing else. It moves no branch.

import { type Edit, readLanding, WORKING_TREE } from '../../registry/landing.ts';
import { someOf } from '../../system/text.ts';
import type { Change } from '../change.ts';
import { tipsByPatch, withHistory } from '../change.ts';
import { committedConflicts, mergeCommit } from '../conflicts.ts';
import { FORK_BRANCHES } from '../folders.ts';
import type { ForkBranch } from '../fork-branch.ts';
import type { Git } from '../git.ts';
import { formerTipsOf } from '../landed.ts';
import { signHead } from '../signing.ts';
import type { Commit, ForkPart } from './branch-history.ts';
import type { Uniting } from './merge-files.ts';
import { mergeFiles } from './merge-files.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import { commitMessage, withNewTip, wordingOf } from './message.ts';
import type { MergeOutcome, Refusal } from './outcome.ts';
import { leftOut } from './outcome.ts';
import { unreadiness } from './readiness.ts';
import type { Target } from './target.ts';
import { missingVerdict } from './verdicts.ts';

export interface Drafting {
  isSquash: boolean;
  /** The user's own words, by fork. */
  messages: ReadonlyMap<string, string>;
  signs: boolean;
  uniting: Uniting;
  /** Whether a check will run on what lands of this fork. */
  isChecked(branch: ForkBranch): boolean;
}

/** How a fork will fare if the check passes. */
export interface Draft {
  branch: ForkBranch;
  outcome: MergeOutcome;
  /** Where the target would stand after it. */
  head: string;
  /** The tip of the change that `head` holds. */
  tip?: string;
  /** Nothing yet shows that `head` holds that tip, so it is to be put on record. */
  isNewLanding?: boolean;
  /** What `head` has from a person. */
  edited?: Edit[];
}

export class Drafter {
  /** Why signing failed. It is not tried again, since each try may wait for a passphrase. */
  signingProblem: string | null = null;
  readonly #target: Target;
  readonly #worktree: MergeWorktree;
  readonly #options: Drafting;

  constructor(target: Target, worktree: MergeWorktree, options: Drafting) {
    this.#target = target;
    this.#worktree = worktree;
    this.#options = options;
  }

  /** @param objection Keeps the fork out, unless it has landed already. */
  async draft(branch: ForkBranch, head: string, objection: Refusal | undefined): Promise<Draft> {
    const { repo } = this.#target;
    const refuse = (outcome: Refusal): Draft => ({ branch, outcome, head });
    const unready = await unreadiness(branch);
    if (unready) return refuse(objection?.reason === 'superseded' ? objection : unready);
    const change = await branch.change();
    if (change === null) return this.#withoutChange(branch, head, objection);

    const { base, tip } = change;
    const common = await repo.mergeBases(tip, head);
    if (common.includes(tip)) return nothingNew(branch, head, change);
    const [landed, flawInCommits] = await Promise.all([
      branch.landedOn(head, change, this.#isApplying),
      this.#flawOf(branch, common, change),
    ]);
    if (landed.includes(tip)) return nothingNew(branch, head, change);
    if (objection) return refuse(objection);
    if (tip === base && landed.length === 0) return nothingNew(branch, head, change);
    const flaw =
      missingVerdict(branch, change) ?? flawInCommits ?? (await this.#lacksSnapshot(branch, head));
    if (flaw) return refuse(flaw);
    const hasLaunchCommits = common.includes(branch.worktree.from);
    const onto = hasLaunchCommits ? head : await this.withLaunchCommits(branch, head);
    if (typeof onto !== 'string') return refuse(onto);

    const shared = [base, ...landed];
    const isShared = shared.every((commit) => common.includes(commit));
    const side = (commit: string) => (isShared ? commit : withHistory(repo, commit, shared));
    const files = await this.#merge(await side(onto), await side(tip));
    if (typeof files === 'string')
      return this.#commit(branch, { head, onto, shared, files }, change);
    const detail = `It conflicts with ${this.#target.branch} in ${someOf(files)}.`;
    return refuse(leftOut(branch, 'conflict', detail, files));
  }

  /** `head`, with those of the user's commits that the fork was launched on, each as itself. */
  async withLaunchCommits(branch: ForkBranch, head: string): Promise<string | Refusal> {
    const { repo, branch: target } = this.#target;
    const { from } = branch.worktree;
    if (this.#isApplying) return head;
    if ((await repo.isAncestor(from, head)) || !(await this.#isStillWanted(from, head)))
      return head;
    if (await repo.isAncestor(head, from)) return from;
    const git = await this.#worktree.checkOut(head);
    const message = `Merge the commits that ${branch.name} started from`;
    const conflicts = await mergeCommit(git, from, message, '--no-ff');
    if (conflicts.length === 0) return this.#signed(await git.headCommit());
    const detail =
      `It started from commits that conflict with ${target} in ${someOf(conflicts)}. ` +
      `Merge ${from} into ${target} first.`;
    return { ...leftOut(branch, 'conflict', detail, conflicts), isResolvable: false };
  }

  /** Makes a commit again on `head`, with its author and message. Returns that, or the files in conflict. */
  async replay({ id, parents, message }: Commit, head: string): Promise<string | string[]> {
    const [parent, ...merged] = parents;
    const { repo } = this.#target;
    const files = await this.#merge(await withHistory(repo, head, parent ? [parent] : []), id);
    if (typeof files !== 'string') return files;
    if (merged.length === 0 && (await repo.changedFiles(head, files)).length === 0) return head;
    const authorship = await repo.run(
      'rev-list',
      '--max-count=1',
      '--format=%an%n%ae%n%aI',
      id,
      '--',
    );
    const [, GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE] = authorship.split('\n');
    const author = repo.withVariables({
      GIT_AUTHOR_NAME,
      GIT_AUTHOR_EMAIL,
      GIT_AUTHOR_DATE,
    });
    const flags = [head, ...merged].flatMap((one) => ['-p', one]);
    const made = await author.pipe(`${message}\n`, 'commit-tree', ...flags, `${files}^{tree}`);
    return this.#signed(made.trim());
  }

  /** One commit on `onto` with these files, in place of a fork's commits. It keeps words that a person chose. */
  async fold(
    { branch, commits, edited }: ForkPart,
    { tip, files, onto }: { tip?: string; files: string; onto: string },
  ): Promise<Draft> {
    const { repo } = this.#target;
    const { name } = branch;
    const [first] = commits;
    if (!first || !tip) throw new Error(`What ${name} has landed is not on record.`);
    const message = edited.includes('message')
      ? withNewTip(first.message, branch, tip)
      : commitMessage(
          branch,
          tip,
          false,
          this.#options.messages.get(name) ?? wordingOf(first.message),
          'all',
        );
    const isAsItWas =
      first.parents.join() === onto &&
      first.message === message &&
      (await repo.changedFiles(first.id, files)).length === 0;
    const commit = isAsItWas
      ? first.id
      : await this.#signed(await repo.commitTree(files, [onto], message));
    const subject = message.split('\n', 1).join('');
    return {
      branch,
      outcome: { kind: 'landed', name, commit, subject },
      head: commit,
      tip,
      isNewLanding: true,
    };
  }

  get #isApplying(): boolean {
    return this.#target.branch === WORKING_TREE;
  }

  /** Work that began on uncommitted files may need them, and only a check can show that it does not. */
  async #lacksSnapshot(branch: ForkBranch, head: string): Promise<Refusal | null> {
    const { from, snapshot } = branch.worktree;
    if (snapshot === undefined || this.#isApplying || this.#options.isChecked(branch)) return null;
    const { repo, branch: target } = this.#target;
    const git = await this.#worktree.checkOut(await withHistory(repo, head, [from]));
    const isClean = (await mergeCommit(git, snapshot, 'Draft', '--no-ff')).length === 0;
    if (isClean && (await git.changedFiles(head, 'HEAD')).length === 0) return null;
    // They may have been committed, and changed again since.
    const edits = { base: from, tip: snapshot };
    if ((await tipsByPatch(repo, edits, [head], { earlierTips: [] })).includes(snapshot))
      return null;
    const detail = `It started from uncommitted changes that ${target} lacks. Use --apply, commit them there, or give a --check that passes without them.`;
    return leftOut(branch, 'needs_working_tree', detail, await repo.changedFiles(from, snapshot));
  }

  /** What the user has since rebased, amended or taken off the target must not come back. */
  async #isStillWanted(commit: string, head: string): Promise<boolean> {
    const { repo, branch } = this.#target;
    const heads = ['HEAD', `--exclude=${FORK_BRANCHES}*`, '--branches', '--remotes'];
    const unheld = await repo.try('rev-list', '--max-count=1', commit, '--not', ...heads, '--');
    if (!unheld.ok || unheld.stdout !== '') return false;
    const formerTips = (await formerTipsOf(repo, branch)).map(({ tip }) => tip);
    const lastHeld = await repo.try('merge-base', commit, head, ...formerTips);
    return lastHeld.ok && repo.isAncestor(lastHeld.stdout.trim(), head);
  }

  #withoutChange(branch: ForkBranch, head: string, objection: Refusal | undefined): Draft {
    const { run, name } = branch;
    const state = branch.isCleaned() ? readLanding(run, name)?.state : undefined;
    // Its refs were freed, and git has collected its commits.
    if (state === 'merged' || state === 'unchanged') {
      return {
        branch,
        head,
        outcome: { kind: 'already_merged', name, isUnchanged: state === 'unchanged' },
      };
    }
    const outcome = objection ?? leftOut(branch, 'no_branch', 'Its branch has been deleted.');
    return { branch, head, outcome };
  }

  /** @param common The latest commits that its tip and the target share. */
  async #flawOf(
    branch: ForkBranch,
    common: string[],
    { base, tip }: Change,
  ): Promise<Refusal | null> {
    const { repo } = this.#target;
    if (common.length === 0) {
      return leftOut(
        branch,
        'no_branch',
        `It has no history in common with ${this.#target.branch}.`,
      );
    }
    const marked = await committedConflicts(repo, base, tip);
    const detail = `It committed conflict markers in ${someOf(marked)}.`;
    return marked.length > 0 ? leftOut(branch, 'conflict', detail, marked) : null;
  }

  /** Gives merged files their real parents and message. */
  async #commit(
    branch: ForkBranch,
    { head, onto, shared, files }: { head: string; onto: string; shared: string[]; files: string },
    change: Change,
  ): Promise<Draft> {
    const { repo } = this.#target;
    const { isSquash, messages } = this.#options;
    const { name } = branch;
    const { tip } = change;
    const keepsCommits = !isSquash && (await hasOnlyOwnCommits(repo, tip, onto, shared));
    if (!keepsCommits && onto === head && (await repo.changedFiles(head, files)).length === 0) {
      return { ...(await nothingNew(branch, head, change)), isNewLanding: true };
    }

    const commitWith = async (parents: string[]) => {
      const message = commitMessage(branch, tip, parents.length > 1, messages.get(name));
      const commit = await this.#signed(await repo.commitTree(files, parents, message));
      return { commit, subject: message.split('\n', 1).join('') };
    };
    const merged = isSquash ? [] : [keepsCommits ? tip : (await commitWith([onto])).commit];
    const { commit, subject } = await commitWith([onto, ...merged]);
    const outcome = { kind: 'landed', name, commit, subject } as const;
    return { branch, outcome, head: commit, tip, isNewLanding: true };
  }

  #merge(ours: string, theirs: string): Promise<string | string[]> {
    return mergeFiles(this.#worktree, ours, theirs, this.#options.uniting);
  }

  async #signed(commit: string): Promise<string> {
    if (!this.#options.signs || this.signingProblem !== null) return commit;
    const git = await this.#worktree.open(commit);
    await git.run('update-ref', '--no-deref', 'HEAD', commit);
    this.signingProblem = await signHead(git);
    return git.headCommit();
  }
}

/**
 * Whether merging the tip would bring no commit but those of its new work: nothing that it has caught
 * up with, and nothing that has landed in another form.
 * @param shared The base of its change, and its tips that have landed.
 */
async function hasOnlyOwnCommits(git: Git, tip: string, onto: string, shared: string[]) {
  const others = await git.run('rev-list', '--max-count=1', ...shared, `^${onto}`, '--');
  const merges = await git.run('rev-list', '--max-count=1', '--merges', tip, `^${onto}`, '--');
  return others === '' && merges === '';
}

async function nothingNew(branch: ForkBranch, head: string, { base, tip }: Change): Promise<Draft> {
  const isUnchanged = (await branch.repo.changedFiles(base, tip)).length === 0;
  return { branch, outcome: { kind: 'already_merged', name: branch.name, isUnchanged }, head, tip };
}
