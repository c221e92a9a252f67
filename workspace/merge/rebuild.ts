// `merge --rebuild`: makes a branch anew, with one commit for each fork that is in, and all other commits kept.

import { droppedTest, markDropped } from '../../registry/dropped.ts';
import { existingFork } from '../../registry/fork.ts';
import { ForksError } from '../../system/errors.ts';
import { oneLine, someOf } from '../../system/text.ts';
import type { ForkBranch } from '../fork-branch.ts';
import { withParents } from '../fork-branch.ts';
import type { BranchHistory, Commit, ForkPart } from './branch-history.ts';
import { ownerFinder, readBranchHistory } from './branch-history.ts';
import { Checker } from './checker.ts';
import type { Draft } from './draft.ts';
import { Drafter } from './draft.ts';
import { baseHoldsOwnWork, lastTipIn, recordLandings, reviseLandings } from './landings.ts';
import type { MergeWorktree } from './merge-worktree.ts';
import type { Refusal } from './outcome.ts';
import { leftOut } from './outcome.ts';
import type { MergeOptions, MergeReport } from './queue.ts';
import { afterResolving, isStillResolving, missingParent } from './queue.ts';
import { unreadiness } from './readiness.ts';
import type { Target } from './target.ts';
import { commitWarnings } from './warnings.ts';

export interface Rebuilding {
  /** The commit to build the branch on. */
  onto: string;
  /** Every worktree fork of the run. */
  all: ForkBranch[];
  /** Those whose latest work is to land, parents first. */
  chosen: ForkBranch[];
  /** Named by the user, so they land even if a person has removed them before. */
  named: Set<string>;
  /** Whether a refusal keeps the branch from moving. */
  isFatal(refusal: Refusal): boolean;
}

export class Rebuild {
  readonly #target: Target;
  readonly #options: MergeOptions;
  readonly #plan: Rebuilding;
  readonly #worktree: MergeWorktree;
  readonly #drafter: Drafter;
  readonly #checker: Checker;
  readonly #drafts: Draft[] = [];
  readonly #warnings: string[] = [];
  #head: string;

  constructor(worktree: MergeWorktree, target: Target, plan: Rebuilding, options: MergeOptions) {
    this.#target = target;
    this.#options = options;
    this.#plan = plan;
    this.#worktree = worktree;
    this.#drafter = new Drafter(target, this.#worktree, options);
    this.#checker = new Checker(target, this.#worktree, options);
    this.#head = plan.onto;
  }

  async run(): Promise<MergeReport> {
    const { repo } = this.#target;
    const { signs } = this.#options;
    const before = await this.#target.tip();
    const history = await readBranchHistory(this.#target, this.#plan.onto, this.#plan.all);
    const removed = history.removed.filter(({ name }) => !this.#plan.named.has(name));
    await this.#build(history.parts, removed);
    const refusals = await this.#refusals();

    const isSound = !refusals.some(this.#plan.isFatal);
    const previous = isSound ? await this.#replaceBranch(before, removed) : undefined;
    const others = this.#drafts
      .map(({ outcome }) => outcome)
      .filter(({ kind }) => kind !== 'left_out');
    const landed = { before: this.#plan.onto, after: this.#head, signs };
    const warnings = [
      ...(isSound
        ? await commitWarnings(repo, landed, this.#drafter.signingProblem)
        : [`${this.#target.branch} is as it was.`]),
      ...(removed.length > 0
        ? [
            `Dropped, as their commits were removed or reverted: ${someOf(removed.map(({ name }) => name))}.`,
          ]
        : []),
      ...this.#warnings,
    ];
    return {
      outcomes: [...(isSound ? others : []), ...refusals],
      checks: this.#checker.count,
      warnings,
      previous,
    };
  }

  async #build(parts: BranchHistory['parts'], removed: ForkBranch[]): Promise<void> {
    const { all, chosen } = this.#plan;
    const isDropped = droppedTest(this.#worktree.caller.run);
    const isOut = (branch: ForkBranch): boolean =>
      isDropped(branch.name) ||
      withParents([branch]).some(({ name }) => removed.some((one) => one.name === name));
    const owners = ownerFinder(all);
    const present = new Set(parts.flatMap((part) => ('branch' in part ? part.branch.name : [])));
    const newcomers = chosen
      .filter(({ name }) => !present.has(name))
      .map((branch) => ({ branch, commits: [], edited: [], isIncomplete: false }));

    const total = parts.length + newcomers.length;
    for (const [done, part] of [...parts, ...newcomers].entries()) {
      await this.#worktree.attend();
      this.#options.progress?.({ message: `Rebuilding ${this.#target.branch}`, done, total });
      if ('branch' in part) {
        if (!isOut(part.branch)) await this.#addFork(part);
        continue;
      }
      const [dropped] = owners(part).filter(isOut);
      if (dropped)
        throw cannotRebuild(
          `The commit ${describe(part)} holds ${dropped.name}, which is dropped, with other work.`,
        );
      await this.#keep(part);
    }
  }

  /** Keeps a commit that is no fork's, with its author and message. */
  async #keep(commit: Commit): Promise<void> {
    const { repo } = this.#target;
    const [first, ...merged] = commit.parents;
    if (first === this.#head) {
      this.#head = commit.id;
      return;
    }
    if (
      merged.length > 0 &&
      (await repo.run('rev-list', '--max-count=1', ...merged, `^${this.#head}`, '--')) === ''
    )
      return;
    const replayed = await this.#drafter.replay(commit, this.#head);
    if (typeof replayed === 'string') this.#head = replayed;
    // After a refusal the branch will not move anyway, and the refusal may be the cause.
    else if (
      !this.#drafts.some(
        ({ outcome }) => outcome.kind === 'left_out' && this.#plan.isFatal(outcome),
      )
    ) {
      throw cannotRebuild(`The commit ${describe(commit)} would conflict in ${someOf(replayed)}.`);
    }
  }

  async #addFork(part: ForkPart): Promise<void> {
    const { branch, commits } = part;
    const { name } = branch;
    if (part.isIncomplete && !this.#plan.named.has(name)) {
      throw cannotRebuild(
        `Only some of the commits of ${name} have been removed or reverted. Drop it, or name it to have it whole.`,
      );
    }
    const isChosen = this.#plan.chosen.some((one) => one.name === name);
    const outcomes = new Map(this.#drafts.map((draft) => [draft.branch.name, draft.outcome]));
    const objection = this.#options.objections.get(name) ?? missingParent(branch, outcomes);
    const isReady =
      isChosen && (commits.length === 0 || (!objection && !(await unreadiness(branch))));
    // Otherwise its change lacks something that its commits have.
    const isAllInChange =
      isReady && !part.edited.includes('files') && !(await baseHoldsOwnWork(branch));

    const onto = isAllInChange ? this.#head : await this.#replayAll(part);
    if (typeof onto !== 'string') {
      this.#drafts.push({ branch, outcome: onto, head: this.#head });
      return;
    }
    const draft = isReady ? await this.#draftResolving(branch, onto, objection) : null;
    if (
      draft &&
      (draft.outcome.kind === 'left_out' || draft.head === this.#head || commits.length === 0)
    ) {
      this.#drafts.push(draft);
      if (draft.outcome.kind !== 'left_out') this.#head = draft.head;
      return;
    }
    const tip = draft?.tip ?? lastTipIn(part);
    const folded = await this.#drafter.fold(part, {
      tip,
      files: draft?.head ?? onto,
      onto: this.#head,
    });
    this.#drafts.push({
      ...folded,
      edited: isAllInChange ? part.edited : [...part.edited, 'files'],
    });
    this.#head = folded.head;
  }

  async #replayAll({ branch, commits, edited }: ForkPart): Promise<string | Refusal> {
    let head = this.#head;
    for (const commit of commits) {
      const replayed = await this.#drafter.replay(commit, head);
      if (typeof replayed !== 'string') {
        const edit = edited.includes('files') ? ', which has been edited by hand,' : '';
        const detail = `Its commit ${describe(commit)}${edit} would conflict in ${someOf(replayed)}. Rebase the branch with git.`;
        return { ...leftOut(branch, 'conflict', detail, replayed), isResolvable: false };
      }
      head = replayed;
    }
    return head;
  }

  async #draftResolving(
    branch: ForkBranch,
    onto: string,
    objection: Refusal | undefined,
  ): Promise<Draft> {
    const first = await this.#drafter.draft(branch, onto, objection);
    const { outcome } = first;
    const { resolve } = this.#options;
    if (outcome.kind !== 'left_out' || !outcome.isResolvable || !resolve) return first;
    const refusal = isStillResolving(existingFork(branch.run, branch.name)) ? null : outcome;
    const { warnings, problem } = await resolve({
      branch,
      refusal,
      target: this.#target.branch,
      onto,
      check: null,
    });
    this.#warnings.push(
      ...warnings,
      ...(problem === undefined ? [] : [`${branch.name}: ${problem}`]),
    );
    const second = await this.#drafter.draft(branch, onto, objection);
    return { ...second, outcome: afterResolving(outcome, second.outcome) };
  }

  /** A commit by hand may be what makes the one before it pass, so only the result must. */
  async #refusals(): Promise<Refusal[]> {
    const refusals = this.#drafts
      .map(({ outcome }) => outcome)
      .filter((outcome) => outcome.kind === 'left_out');
    const landed = this.#drafts.filter(({ outcome }) => outcome.kind === 'landed');
    const last = landed.pop();
    if (!last || refusals.some(this.#plan.isFatal)) return refusals;
    const culprit = await this.#checker.findCulprit(this.#plan.onto, [
      ...landed,
      { ...last, head: this.#head },
    ]);
    return culprit?.outcome.kind === 'left_out'
      ? [...refusals, { ...culprit.outcome, isResolvable: false }]
      : refusals;
  }

  async #replaceBranch(before: string, removed: ForkBranch[]): Promise<string | undefined> {
    const { repo, branch: target } = this.#target;
    const { run } = this.#worktree.caller;
    const { isDryRun } = this.#options;
    const isMoved = this.#head !== before;
    const previous =
      isMoved && !isDryRun ? `refs/forks/before-rebuild/${before.slice(0, 12)}` : undefined;
    if (previous) await repo.run('update-ref', previous, before);
    for (const { name } of isDryRun ? [] : removed) markDropped(run, name);
    if (!isDryRun) await recordLandings(this.#target, this.#drafts);
    if (isMoved && !(await this.#target.advance(before, this.#head))) {
      throw cannotRebuild(`${target} has moved during the rebuild.`);
    }
    if (!isDryRun) await reviseLandings(this.#plan.all, target, this.#head);
    return previous;
  }
}

function describe({ id, message }: Commit): string {
  return `${id.slice(0, 12)} ("${oneLine(message, 60)}")`;
}

function cannotRebuild(problem: string): ForksError {
  return new ForksError(
    'rebuild_refused',
    problem,
    'The branch is as it was. Mend that with git, and run the command again.',
  );
}
