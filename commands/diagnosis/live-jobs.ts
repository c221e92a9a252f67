// The jobs of `doctor --live`. They are ordinary jobs of the run, so they are supervised and booked.

import { type Base, readBase } from '../../registry/bases.ts';
import { resultsOf } from '../../registry/history.ts';
import { readHolds, writeHolds } from '../../registry/holds.ts';
import { withLock } from '../../registry/lock.ts';
import type { Marker } from '../../registry/markers.ts';
import { nameOf } from '../../registry/names.ts';
import { priceOf, ratesOf, readPrices, roundUsd } from '../../registry/prices.ts';
import { killed, type Result, readResult } from '../../registry/result.ts';
import type { Profile, Session } from '../../registry/session.ts';
import { jobSettingsOf } from '../../registry/settings.ts';
import { cacheRates } from '../../supervisor/bases/economics.ts';
import { expectedServiceTier } from '../../supervisor/bases/expected.ts';
import { SYSTEM_TOKENS } from '../../supervisor/packing/window.ts';
import { Planner } from '../../supervisor/plan/planner.ts';
import type { JobPlan, Submission } from '../../supervisor/plan/submit.ts';
import { upkeepJob } from '../../supervisor/plan/successors.ts';
import { freshTraining, pinnedTraining, planTraining } from '../../supervisor/plan/training.ts';
import { planWorktrees } from '../../supervisor/plan/worktrees.ts';
import { ForksError } from '../../system/errors.ts';
import { removeFork } from '../../workspace/clean/removal.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { Git } from '../../workspace/git.ts';
import { endJobs, stopKeepingWarm } from '../control/ending.ts';
import type { OpenRun } from '../core/open-run.ts';
import { launch } from '../launching/launch.ts';
import { namedJobs } from '../waiting/scope.ts';
import { waitFor } from '../waiting/wait-for.ts';
import { CAP_USD } from './live-report.ts';

const MAX_MINUTES = 3;
/** A request adds about this much to its base, with its reply at the price of output. */
const REQUEST_TOKENS = 600;
const PROMPT = 'This is a test of the prompt cache. Use no tool, and reply only "OK".';
/** Enough that a read of the agent's own prompt alone is no hit. */
const FILLER_LINES = 150;

/** Runs jobs one after another, and starts none that could pass the cap if it missed the cache. */
export class LiveJobs {
  readonly #opened: OpenRun;
  readonly #prefix: string;
  readonly #names = new Set<string>();
  /** The latest that a job has shown. */
  #seen: { model: string | null; session: Session } | undefined;

  /** @param prefix Starts every name. It is also in the base's text, so no earlier test has cached that. */
  constructor(opened: OpenRun, prefix: string) {
    this.#opened = opened;
    this.#prefix = prefix;
  }

  get results(): Result[] {
    const { run } = this.#opened;
    return [...this.#names].flatMap((name) => resultsOf(run, name));
  }

  /** Null if a job's price is not known. */
  get spentUsd(): number | null {
    const costs = this.results.map((result) => result.cost_usd);
    if (costs.includes(null)) return null;
    return roundUsd(costs.reduce((sum: number, cost) => sum + (cost ?? 0), 0));
  }

  async train(label: string, profile: Profile, hasPin: boolean) {
    const opened = this.#opened;
    const name = `${this.#prefix}-${label}`;
    const lines = Array.from({ length: FILLER_LINES }, (_, line) => `Filler line number ${line}.`);
    const brief = [PROMPT, this.#prefix, ...lines].join('\n');
    const fresh = freshTraining(opened, profile, { flags: {} }, brief);
    const training = hasPin ? pinnedTraining(opened, fresh, true) : fresh;
    // A pin takes a second request.
    const settings = this.#settingsFor(profile, hasPin ? 2 : 1);
    const request = { name, flags: {}, images: [], keepWarmMinutes: 0 };
    const { submission, beforeStart } = planTraining(opened, training, request);
    const result = await this.#run(
      { ...submission, spec: { ...submission.spec, settings } },
      beforeStart,
    );
    return { name, result };
  }

  async fork(baseName: string, label: string, hasWorktree = false): Promise<Result> {
    const base = this.base(baseName);
    const name = `${this.#prefix}-${label}`;
    const settings = { ...this.#settingsFor(base.profile, 1), worktree: hasWorktree };
    const { common } = new Planner(this.#opened, { ...base, source: base }, {});
    const worktrees = hasWorktree ? await planWorktrees(this.#opened, base, [settings]) : null;
    const worktree = worktrees?.worktreeOf(name, settings) ?? null;
    return this.#run({
      spec: {
        ...common,
        name,
        kind: 'fork',
        cause: { type: 'task', with_results: [] },
        settings,
        worktree,
      },
      brief: PROMPT,
    });
  }

  revive(baseName: string): Promise<Result> {
    const base = this.base(baseName);
    const settings = this.#settingsFor(base.profile, 1);
    const { spec, brief } = upkeepJob(base, 'revive', base.billing);
    return this.#run({ spec: { ...spec, settings }, brief });
  }

  base(name: string): Base {
    const base = readBase(this.#opened.run, name);
    if (!base) throw new Error(`The record of ${name} is gone.`);
    return base;
  }

  /** Leaves only the records: no job, worktree, hold or base that could be forked. */
  async close(): Promise<void> {
    const opened = this.#opened;
    const { run, env, cwd } = opened;
    if (this.#names.size === 0) return;
    await stopKeepingWarm(opened, [...this.#names], true);
    const isOwn = ({ job }: Marker) => this.#names.has(nameOf(job));
    await endJobs(opened, isOwn, killed('expired', null));
    await withLock(run, (locked) => {
      const holds = readHolds(locked);
      const kept = holds.filter(
        (hold) => !(hold.kind === 'cache_misses' && this.#names.has(hold.base)),
      );
      if (kept.length < holds.length) writeHolds(locked, kept);
    });
    for (const name of this.#names) {
      const fork = ForkBranch.named(run, name, new Git(cwd, env));
      if (fork)
        await removeFork(
          fork,
          { discard: true, isDryRun: false },
          { awaited: new Set(), surveys: new Map() },
        );
    }
  }

  /** None of what `init` saved for real work, such as a check, a callback or a worker. */
  #settingsFor(profile: Profile, requests: number) {
    const { model = profile.model, session = null } = this.#seen ?? {};
    const tokens = session?.tokens ?? SYSTEM_TOKENS;
    const { run, env } = this.#opened;
    const rates = ratesOf(priceOf(readPrices(run), model), {
      promptTokens: tokens + REQUEST_TOKENS,
      serviceTier: expectedServiceTier(profile, env),
    });
    const { baseWrite } = cacheRates({ head: session, profile }, rates);
    const worstUsd = rates ? (requests * (tokens + REQUEST_TOKENS) * baseWrite) / 1e6 : 0;
    const leftUsd = CAP_USD - (this.spentUsd ?? CAP_USD);
    if (worstUsd < leftUsd) {
      return jobSettingsOf({ max_minutes: MAX_MINUTES, max_budget_usd: leftUsd });
    }
    throw new ForksError(
      'budget_exceeded',
      `If it missed the cache, the test would pass its cap of $${CAP_USD}.`,
      'Choose a cheaper model with --model.',
    );
  }

  async #run(submission: Submission, beforeStart?: JobPlan['beforeStart']): Promise<Result> {
    const opened = this.#opened;
    const { name } = submission.spec;
    this.#names.add(name);
    const [spec] = await launch(opened, { submissions: () => [submission], beforeStart });
    const options = { mode: 'all', timeoutS: 2 * MAX_MINUTES * 60 } as const;
    const waited = await waitFor(opened, namedJobs(opened.run, [name]), options);
    // These results are the test's own, and no later `wait` should return them.
    await waited.afterDelivery?.(true);

    const result = spec && readResult(opened.run, spec.job);
    if (!result) {
      throw new ForksError(
        'not_ready',
        `${name} could not start: the queue is full or held.`,
        'See `forks list`, or test in another run with --run.',
      );
    }
    const { session } = result.findings;
    if (session) this.#seen = { model: result.model, session };
    return result;
  }
}
