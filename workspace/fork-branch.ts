import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isSandboxed } from '../drivers/catalog.ts';
import { isWorktreeOf } from '../registry/checkout.ts';
import type { Fork } from '../registry/fork.ts';
import { readFork } from '../registry/fork.ts';
import type { LandedTip } from '../registry/landing.ts';
import { readLanding, WORKING_TREE } from '../registry/landing.ts';
import { presentWorktree } from '../registry/pool.ts';
import type { Run } from '../registry/run.ts';
import { latestSpec, type Worktree } from '../registry/spec.ts';
import { readWork, updateWork, type Work } from '../registry/work.ts';
import { isOutOfSight } from '../registry/worktree-places.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { parentsFirst } from '../system/order.ts';
import type { Change } from './change.ts';
import {
  filesHeldBy,
  keepCommits,
  TRAILER,
  tipsByPatch,
  tipsLandedOn,
  wasCommitted,
} from './change.ts';
import { GeneratedPaths } from './generated.ts';
import type { Git } from './git.ts';
import { findUnsafeRepositories, type UnsafeRepository } from './nested-config.ts';
import { submodulesWithOwnWork } from './submodules.ts';

/** A worktree fork in git: its change, and the branch and worktree in which that is made. */
export class ForkBranch {
  /** As it was when this was made. */
  readonly fork: Fork;
  readonly run: Run;
  readonly name: string;
  readonly worktree: Worktree;
  /** Git in the main checkout. */
  readonly repo: Git;
  /** Git in the fork's worktree. */
  readonly git: Git;
  readonly generated: GeneratedPaths;
  /** By `monotonicSeconds`. Each git step of a job makes one of these when it begins. */
  readonly madeAt = monotonicSeconds();

  /** @param git Lends its environment and limits. */
  constructor(fork: Fork, worktree: Worktree, git: Git) {
    const { run, name } = fork;
    this.fork = fork;
    this.run = run;
    this.name = name;
    this.worktree = presentWorktree(run, name, worktree);
    this.repo = git.at(worktree.repo);
    this.git = this.repo.inWorktree(this.worktree.path);
    this.generated = new GeneratedPaths(run, name, this.git);
  }

  /** Null for a base, and for a fork without a worktree. */
  static named(run: Run, name: string, git: Git): ForkBranch | null {
    const fork = readFork(run, name);
    return fork?.latest.worktree ? new ForkBranch(fork, fork.latest.worktree, git) : null;
  }

  work(): Work | null {
    return readWork(this.run, this.name);
  }

  record(change: Partial<Work>): Work {
    return updateWork(this.run, this.name, change);
  }

  isCleaned(): boolean {
    return this.work()?.state === 'removed';
  }

  /** A run that lies outside its repository does not move with it. */
  hasLostRepository(): boolean {
    return !existsSync(this.worktree.repo);
  }

  /** Whether its folder may only seem to be gone, as on a disk that is not mounted. */
  isOutOfSight(): boolean {
    const state = this.work()?.state ?? 'making';
    const { path, repo } = this.worktree;
    return state !== 'making' && state !== 'removed' && isOutOfSight(repo, path, this.repo.env);
  }

  /** Whether its folder is there, and was made whole. */
  hasFolder(): boolean {
    const state = this.work()?.state ?? 'making';
    return state !== 'making' && existsSync(this.worktree.path);
  }

  /** False for a folder that has lost its link to the repository, or links to another one. */
  isCheckedOut(): boolean {
    return this.hasFolder() && isWorktreeOf(this.worktree.repo, this.worktree.path);
  }

  /** While there are any, git must not read or commit the files of its worktree. */
  async unsafeRepositories(): Promise<UnsafeRepository[]> {
    const spec = latestSpec(this.run, this.name);
    return spec && isSandboxed(spec) ? findUnsafeRepositories(this.git) : [];
  }

  /** Throws unless git may work in its worktree. */
  async assertUsable(): Promise<void> {
    const { path, repo } = this.worktree;
    if (!this.isCheckedOut()) {
      throw new Error(`${path} has lost its .git file. Run \`git worktree repair\` in ${repo}.`);
    }
    const [unsafe] = await this.unsafeRepositories();
    if (!unsafe) return;
    throw new Error(
      `the repository ${join(path, unsafe.folder)} sets ${unsafe.setting}, which could make git run ` +
        'a program outside the sandbox. Remove that setting before you use git in the worktree.',
    );
  }

  /** Its latest commit, also after `clean` has removed its branch. */
  async tip(): Promise<string | null> {
    const work = this.work();
    if (!work) return null;
    const tip = await this.repo.tipOf(this.worktree.branch);
    const kept = work.state === 'removed' || work.state === 'making' ? work.tips.at(-1) : undefined;
    return tip ?? (kept === undefined ? null : this.repo.commitOf(kept));
  }

  /** Null before it has a branch, and once that is deleted or discarded. */
  async change(): Promise<Change | null> {
    const tip = await this.tip();
    return tip === null ? null : { base: await this.baseOf(tip), tip };
  }

  /** As its latest job left it, for a caller that cannot wait for git. */
  savedChange(): Change | null {
    const tip = this.work()?.tips.at(-1);
    if (tip === undefined) return null;
    const isHeld = (base: string) =>
      this.repo.ask('merge-base', '--is-ancestor', base, tip) !== null;
    return { base: this.work()?.bases.slice(1).findLast(isHeld) ?? this.#firstBase(), tip };
  }

  /** A catch-up counts only once it is committed. */
  async baseOf(tip: string): Promise<string> {
    for (const base of this.work()?.bases.slice(1).toReversed() ?? []) {
      if (await this.repo.isAncestor(base, tip)) return base;
    }
    return this.#firstBase();
  }

  /** Puts the change on record, under refs that neither `clean` nor git's gc removes. */
  async keep({ base, tip }: Change): Promise<void> {
    const { branch } = this.worktree;
    await keepCommits(this.repo, [
      { branch, label: 'base', commit: base },
      { branch, label: 'tip', commit: tip },
    ]);
    const earlier = this.work()?.tips.filter((other) => other !== tip) ?? [];
    this.record({ tips: [...earlier, tip] });
  }

  landings(): LandedTip[] {
    return readLanding(this.run, this.name)?.landings ?? [];
  }

  /** The tips of its change whose work `head` has, although not as those very commits. */
  async landedOn(head: string, change: Change, isWorkingTree = false): Promise<string[]> {
    const known = {
      branch: this.worktree.branch,
      since: this.#firstBase(),
      landings: this.landings(),
    };
    const recorded = await tipsLandedOn(this.repo, head, known);
    for (const { tip } of known.landings.filter(({ branch }) => branch === WORKING_TREE)) {
      const applied = { base: await this.baseOf(tip), tip };
      // It was applied whole, so whatever is missing there the user has edited since.
      const isThere = isWorkingTree
        ? (await filesHeldBy(this.repo, head, applied)).any
        : await wasCommitted(this.repo, head, applied);
      if (isThere) recorded.push(tip);
    }
    if (recorded.includes(change.tip)) return recorded;
    // A commit with a trailer is known by that.
    const flags = ['--invert-grep', `--grep=^${TRAILER}: `];
    const search = { earlierTips: this.work()?.tips ?? [], flags };
    return [...new Set([...recorded, ...(await tipsByPatch(this.repo, change, [head], search))])];
  }

  #firstBase(): string {
    return this.work()?.bases[0] ?? this.worktree.from;
  }

  /** The work that is only in its worktree. Generated paths are no work. */
  async uncommittedFiles(): Promise<string[]> {
    if (!this.isCheckedOut()) return [];
    const unsafe = await this.unsafeRepositories();
    if (unsafe.length > 0) return unsafe.map(({ folder }) => folder);
    const [files, submodules] = await Promise.all([
      this.git.uncommittedFiles(),
      submodulesWithOwnWork(this.git, this.repo),
    ]);
    return [...new Set([...(await this.generated.without(files)), ...submodules])];
  }

  /** The nearest worktree forks whose work it starts from. */
  parents(): ForkBranch[] {
    const parents: ForkBranch[] = [];
    const names = new Set(this.fork.parents);
    for (const name of names) {
      const fork = readFork(this.run, name);
      const worktree = fork?.latest.worktree;
      if (!worktree) for (const earlier of fork?.parents ?? []) names.add(earlier);
      else if (worktree.repo === this.worktree.repo)
        parents.push(new ForkBranch(fork, worktree, this.repo));
    }
    return parents;
  }
}

/** Adds the forks that these come after, and puts each before its dependents. */
export function withParents(forks: ForkBranch[]): ForkBranch[] {
  const known = new Map(forks.map((fork) => [fork.name, fork]));
  const parentsOf = (name: string) => {
    const parents = known.get(name)?.parents() ?? [];
    for (const parent of parents) known.set(parent.name, parent);
    return parents.map((parent) => parent.name);
  };
  return parentsFirst([...known.keys()], parentsOf).flatMap((name) => known.get(name) ?? []);
}
