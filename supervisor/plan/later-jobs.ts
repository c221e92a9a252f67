// Checks the later jobs that a command asks for, as a first launch is checked. It spends nothing.

import type { Base } from '../../registry/bases.ts';
import type { Fork } from '../../registry/fork.ts';
import { existingFork } from '../../registry/fork.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { findUnfinished } from '../../registry/markers.ts';
import { assertHasTranscript } from '../../registry/old-output.ts';
import { assertNotOpen } from '../../registry/open-sessions.ts';
import { priceOf, readPrices } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { selectBase } from '../../registry/select.ts';
import type { Profile } from '../../registry/session.ts';
import type { Terms } from '../../registry/settings.ts';
import { mergeTerms } from '../../registry/settings.ts';
import type { Spec, TaskCause, Worktree } from '../../registry/spec.ts';
import { briefOf, latestSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { coldWriteUsd } from '../bases/economics.ts';
import { isSessionCold } from '../bases/warmth.ts';
import { packJobs } from '../packing/attachments.ts';
import { manifestFile, PACK_FILE, readManifest } from '../packing/pack.ts';
import type { JobRequest } from './next-job.ts';
import { nextJob, resumption } from './next-job.ts';
import type { Caller, LaunchFlags } from './planner.ts';
import { assertNoBaseSchema, Planner } from './planner.ts';
import type { Submission } from './submit.ts';
import type { WorktreePlan } from './worktrees.ts';
import { planWorktrees } from './worktrees.ts';

/** What a redo says anew of a task. What it leaves out or empty stays as it was saved. */
export interface Restatement {
  brief?: string;
  base?: string;
  /** The task starts again even if it ended `ok`, and only a follow-up has failed. */
  startsOver?: boolean;
  flags?: Terms;
  cause?: TaskCause;
  images?: string[];
  parents?: string[];
  hasContext?: boolean;
}

/** The later jobs of one command, which may be for many forks and bases. */
export class LaterJobs {
  readonly #caller: Caller;
  readonly #flags: LaunchFlags;
  readonly #planners = new Map<string, Planner>();
  readonly #worktrees = new Map<string, WorktreePlan>();
  readonly #warnings: string[] = [];
  /** What the forks that have gone cold will pay for their context. */
  coldUsd: number | null | undefined;

  constructor(caller: Caller, flags: LaunchFlags) {
    this.#caller = caller;
    this.#flags = flags;
  }

  get warnings(): string[] {
    const sources = [...this.#planners.values(), ...this.#worktrees.values()];
    return [...new Set([...this.#warnings, ...sources.flatMap(({ warnings }) => warnings)])];
  }

  /** The bases that a job will read although something has changed that the cache may depend on. */
  get doubtfulBases(): string[] {
    return [...this.#planners.values()]
      .filter(({ mayMissCache, isResuming }) => mayMissCache && !isResuming)
      .map(({ common }) => common.base);
  }

  /** @param request Its flags are those of this fork alone, over the command's. */
  plan(fork: Fork, request: JobRequest, baseName = fork.latest.base): Submission {
    const { flags: own = {}, images, cause } = request;
    const base = selectBase(fork.run, baseName);
    if (base.name !== fork.latest.base) assertCanMove(fork, base);
    const flags = mergeTerms(this.#flags, own);
    if (flags.answer_schema !== undefined) assertNoBaseSchema(base.profile);
    if (cause.type !== 'task') this.#checkSession(fork, base);
    const submission = nextJob(fork, { ...request, flags }, (inherited, profile) =>
      this.#plannerFor(base, profile, inherited).launchWith(own, images, inherited),
    );
    const { settings, worktree } = submission.spec;
    if (cause.type === 'task' || worktree || !settings.remote) return submission;
    throw notRemotely(`${fork.name} has no worktree, so a worker's changes could not come back.`);
  }

  /** Asks again for what the fork was asked. */
  async redo(fork: Fork, restated?: Restatement): Promise<Submission> {
    const { run } = fork;
    assertNotOpen(run, fork.name);
    const redoOf = (restated?.startsOver && fork.task) || fork.jobToRedo();
    if (!redoOf.cause) throw new Error(`${redoOf.job} is no job of a fork.`);
    const { images, parents, cause } = redoOf;
    const saved = { cause, images, parents, brief: briefOf(run, redoOf.job), redoOf };
    if (cause.type !== 'task') return this.plan(fork, { ...saved, flags: restated?.flags });

    const anew = (given: string[] = [], earlier: string[]) => (given.length > 0 ? given : earlier);
    const request = {
      ...saved,
      brief: restated?.brief ?? saved.brief,
      flags: restated?.flags,
      images: anew(restated?.images, images),
      parents: anew(restated?.parents, parents),
      cause: {
        ...cause,
        fields: restated?.cause?.fields ?? cause.fields,
        with_results: anew(restated?.cause?.with_results, cause.with_results),
      },
    };
    const { spec, brief } = this.plan(fork, request, restated?.base);
    const { layer, files } = restated?.hasContext ? {} : savedContext(run, redoOf, spec.base);
    // What the failed jobs have done is on its branch, so it goes on there, from today's commit.
    const fresh = spec.settings.worktree ? await this.#newWorktree(spec) : null;
    const kept = spec.worktree;
    const worktree =
      kept && fresh ? { ...kept, from: fresh.from, snapshot: fresh.snapshot } : (kept ?? fresh);
    return { spec: { ...spec, worktree, reads_base: layer }, brief, files };
  }

  async #newWorktree({ name, base, settings }: Submission['spec']): Promise<Worktree> {
    const key = JSON.stringify([base, settings.start, settings.remote]);
    const plan =
      this.#worktrees.get(key) ??
      (await planWorktrees(this.#caller, selectBase(this.#caller.run, base), [settings]));
    this.#worktrees.set(key, plan);
    return plan.worktreeOf(name, settings);
  }

  /** @param resumed The profile of the session that the job goes on in, if it does. */
  #plannerFor(base: Base, resumed: Profile | null, { trust_project }: Terms): Planner {
    const key = JSON.stringify([base.name, resumed, trust_project]);
    const subject = {
      name: base.name,
      profile: resumed ?? base.profile,
      source: base,
      isResuming: resumed !== null,
      wasTrusted: trust_project,
    };
    const planner = this.#planners.get(key) ?? new Planner(this.#caller, subject, this.#flags);
    this.#planners.set(key, planner);
    return planner;
  }

  /** Reviving the base would not help a cold fork: the new entry lies on another branch of the conversation. */
  #checkSession(fork: Fork, base: Base): void {
    assertHasTranscript(fork.run, fork.name);
    const { session, lineage: { profile } = base } = resumption(fork) ?? {};
    if (!session || !isSessionCold(profile, session, Date.now())) return;
    const price = priceOf(readPrices(fork.run), profile.model);
    const usd = coldWriteUsd(session, price, session.service_tier);
    this.coldUsd = usd === null || this.coldUsd === null ? null : (this.coldUsd ?? 0) + usd;
    const cost = usd === null ? '' : `, up to about $${usd.toFixed(2)}`;
    this.#warnings.push(
      `The fork ${fork.name} has gone cold: its ${session.tokens} tokens are paid for again${cost}.`,
    );
  }
}

/** A fork that may be given a further job. */
export function finishedFork(run: Run, name: string): Fork {
  const fork = existingFork(run, name);
  const { job } = fork.latest;
  if (findUnfinished(run, job)) {
    throw new ForksError('busy', `${job} has not finished.`, `Use \`forks wait ${name}\` first.`);
  }
  assertNotOpen(run, name);
  return fork;
}

/** Under the run's lock: refuses if another command has given the fork a job since it was read. */
export function assertStillLatest(run: LockedRun, { name, latest }: Fork): void {
  if (finishedFork(run, name).latest.job === latest.job) return;
  throw new ForksError('busy', `${name} has gone on meanwhile.`, 'Run the command again.');
}

/** Its worktree and its files have their paths from the folder of its base. */
function assertCanMove({ run, name, latest }: Fork, base: Base): void {
  if (latest.given.answer_schema !== undefined) assertNoBaseSchema(base.profile);
  const { cwd } = selectBase(run, latest.base).profile;
  if (cwd === base.profile.cwd) return;
  throw new ForksError(
    'unsupported',
    `${name} works in ${cwd}, but ${base.name} was trained in ${base.profile.cwd}.`,
    'Choose a base from the same folder, or start the task under a new name.',
  );
}

export function notRemotely(reason: string): ForksError {
  return new ForksError('unsupported', reason, 'Run it on this machine, with --no-remote.');
}

/**
 * What `--context` gave a task. Once the base is another or trained again, the task's layer lies on
 * a session that the fork does not start from, so the layer's files go in with the brief.
 */
function savedContext(
  run: Run,
  task: Spec,
  base: string,
): { layer?: string; files?: Record<string, string> } {
  const isLayerOutdated =
    base !== task.base || (latestSpec(run, task.base)?.created_at ?? '') > task.created_at;
  const jobs = isLayerOutdated ? packJobs(run, task) : [task.job];
  const text = jobs.flatMap((job) => readIfPresent(run.jobPath(job, PACK_FILE)) ?? []).join('\n');
  const manifest = jobs.flatMap((job) => readManifest(run, job));
  return {
    layer: isLayerOutdated ? undefined : task.reads_base,
    files: text === '' ? {} : { [PACK_FILE]: text, ...manifestFile(manifest) },
  };
}
