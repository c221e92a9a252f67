import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isSandboxed } from '../drivers/catalog.ts';
import { isWorktreeOf, projectOfBare } from '../registry/checkout.ts';
import { jobId, nameKey } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import type { Spec } from '../registry/spec.ts';
import { jobsOf, latestSpec, readSpec, type Worktree } from '../registry/spec.ts';
import { readWork, updateWork, type Work } from '../registry/work.ts';
import { isOutOfSight } from '../registry/worktree-places.ts';
import { GeneratedPaths } from './generated.ts';
import type { Git } from './git.ts';
import { findUnsafeRepositories, type UnsafeRepository } from './nested-config.ts';
import { submodulesWithOwnWork } from './submodules.ts';

/** The branch and worktree of one fork, whether or not they exist just now. */
export class ForkBranch {
  readonly run: Run;
  readonly name: string;
  readonly worktree: Worktree;
  /** Git in the main checkout. */
  readonly repo: Git;
  /** Git in the fork's worktree. */
  readonly git: Git;
  readonly generated: GeneratedPaths;

  /** @param git Lends its environment and limits. */
  constructor(run: Run, name: string, worktree: Worktree, git: Git) {
    this.run = run;
    this.name = name;
    this.worktree = worktree;
    // Releases up to 0.2 recorded the `.bare` folder itself.
    this.repo = git.at(projectOfBare(worktree.repo) ?? worktree.repo);
    this.git = this.repo.inWorktree(worktree.path);
    this.generated = new GeneratedPaths(run, name, this.git);
  }

  /** Null for a base, and for a fork without a worktree. */
  static named(run: Run, name: string, git: Git): ForkBranch | null {
    const spec = latestSpec(run, name);
    return spec?.worktree ? new ForkBranch(run, spec.name, spec.worktree, git) : null;
  }

  work(): Work | null {
    return readWork(this.run, this.name);
  }

  record(change: Partial<Work>): Work {
    return updateWork(this.run, this.name, change);
  }

  /** The commit that `merge --resolve` asked this job, or the job that it retries, to bring in. */
  catchUpOf({ job, retry, catch_up }: Spec): string | undefined {
    const asked = jobId(this.name, Number(job.split('.')[1]) - (retry?.attempt ?? 0));
    const earlier = this.work()?.catch_up;
    return catch_up ?? (earlier?.job === asked ? earlier.commit : undefined);
  }

  /** Whether its latest job is a call of `--resolve`, or a retry of one. */
  wasAskedToMend(): boolean {
    const spec = latestSpec(this.run, this.name);
    return spec !== null && this.catchUpOf(spec) !== undefined;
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

  /** Its latest commit, also after `clean` has removed its merged branch. */
  async tip(): Promise<string | null> {
    const work = this.work();
    if (!work) return null;
    const tip = await this.repo.tipOf(this.worktree.branch);
    return tip ?? (work.last_tip && this.repo.commitOf(work.last_tip));
  }

  /** The commit that its own work is measured from. */
  async start(tip: string): Promise<string> {
    const starts = this.work()?.starts ?? [];
    for (const start of starts.slice(1).toReversed()) {
      if (await this.repo.isAncestor(start, tip)) return start;
    }
    return starts[0] ?? this.worktree.from;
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

  /** The nearest worktree forks whose branches it starts from. */
  parents(): ForkBranch[] {
    const parents: ForkBranch[] = [];
    const names = new Set(startsFrom(this.run, this.name));
    for (const name of names) {
      const parent = ForkBranch.named(this.run, name, this.repo);
      if (!parent) for (const earlier of startsFrom(this.run, name)) names.add(earlier);
      else if (parent.repo.cwd === this.repo.cwd) parents.push(parent);
    }
    return parents;
  }
}

/** A retry or a `continue` waits for nothing, so every job of the name is asked. */
function startsFrom(run: Run, name: string): string[] {
  return jobsOf(run, name)
    .flatMap((job) => readSpec(run, job) ?? [])
    .flatMap((spec) => spec.starts_from ?? spec.after)
    .map(nameKey);
}
