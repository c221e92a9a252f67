// List what is left, fork for each task, land what is ok, and list again. Every step is on record
// before it spends anything, so a later call takes up where this one ended.

import { setTimeout as sleep } from 'node:timers/promises';
import { readBase } from '../../registry/bases.ts';
import type { CampaignEnding, CampaignOutcome, Left, Round, Try } from '../../registry/campaign.ts';
import { readCampaign, readRounds, writeRound } from '../../registry/campaign.ts';
import { droppedTest, markDropped } from '../../registry/dropped.ts';
import { readHolds } from '../../registry/holds.ts';
import { readLanding } from '../../registry/landing.ts';
import { latestResult } from '../../registry/result.ts';
import { forkNames, selectBase } from '../../registry/select.ts';
import { readSettings } from '../../registry/settings.ts';
import { countJobs, latestSpec } from '../../registry/spec.ts';
import { isBudgetSpent } from '../../registry/spend.ts';
import { digest } from '../../system/digest.ts';
import { ForksError } from '../../system/errors.ts';
import { unlessDamaged } from '../../system/records.ts';
import { plural } from '../../system/text.ts';
import type { Refusal } from '../../workspace/merge/outcome.ts';
import type { Progress } from '../core/command.ts';
import { EXIT } from '../core/command.ts';
import { OpenRun } from '../core/open-run.ts';
import { gitFor } from '../input/select-branch.ts';
import { type MergeInput, mergeForks } from '../launching/merge-forks.ts';
import { namedJobs } from '../waiting/scope.ts';
import { waitFor } from '../waiting/wait-for.ts';
import type { Verbs } from './file.ts';
import { assertSoundTip, listAt } from './listing.ts';
import type { CampaignPlan } from './plan.ts';
import {
  beginCall,
  branchPosition,
  type CampaignCall,
  decideNow,
  forecastOf,
  forkAtTip,
  keepWarm,
  startOfBranch,
  updateCampaign,
} from './steps.ts';
import { newTries } from './tries.ts';

const APPROVAL_POLL_MS = 1000;

export class CampaignLoop {
  readonly #opened: OpenRun;
  readonly #verbs: Verbs;
  readonly #plan: CampaignPlan;
  readonly #call: CampaignCall;
  readonly #warnings = new Set<string>();
  /** As of the latest list. */
  #left: Left[] = [];
  #label = 'Starting';
  #hasSoundTip = false;

  constructor(opened: OpenRun, verbs: Verbs, plan: CampaignPlan) {
    const progress = (step: Progress) =>
      opened.context.progress?.({ ...step, message: `${this.#label}: ${step.message}` });
    this.#opened = new OpenRun(
      opened.run,
      { run: opened.run.dir },
      { ...opened.context, progress },
    );
    this.#verbs = verbs;
    this.#plan = plan;
    this.#call = beginCall(this.#opened, plan);
  }

  outcome(ended: CampaignEnding, output?: string): CampaignOutcome {
    const forecast = ended === 'pilot' ? forecastOf(this.#opened.run, this.#left) : undefined;
    return { ended, left: this.#left, forecast, output, warnings: [...this.#warnings] };
  }

  run(): Promise<CampaignOutcome> {
    return this.#call.worktree.during(() => this.#loop());
  }

  async #loop(): Promise<CampaignOutcome> {
    const { run, context } = this.#opened;
    await this.#saveSettings();
    await this.#openBranch();
    for (;;) {
      context.signal?.throwIfAborted();
      if (!(await this.#finishRounds())) return this.outcome('held');
      const rounds = readRounds(run);
      const commit = await this.#tip(rounds);
      this.#report('listing');
      const { tasks, output, warnings } = await listAt(this.#call, commit);
      for (const warning of warnings) this.#warnings.add(warning);
      if (tasks === null) return this.outcome('list_failed', output);

      const { decision, standingOf } = decideNow(run, this.#plan, rounds, tasks);
      this.#left = decision.left;
      // A mistaken list also finds nothing, and only its output shows that.
      const isFirstAndEmpty = rounds.length === 0 && tasks.length === 0;
      if (decision.ended)
        return this.outcome(decision.ended, (isFirstAndEmpty && output) || undefined);
      this.#label = `Round ${rounds.length + 1}, ${plural(decision.left.length, 'task')} left`;
      if (!this.#hasSoundTip) await assertSoundTip(this.#call, commit);
      this.#hasSoundTip = true;
      if (!(await this.#ensureBase())) return this.outcome('held');

      const round = {
        number: rounds.length + 1,
        commit,
        prompt: this.#plan.promptHash,
        is_pilot: this.#plan.pilot !== undefined,
        listed: decision.left.length,
        rows: decision.left.reduce((sum, { rows }) => sum + rows, 0),
        tries: newTries(run, decision.due, standingOf),
        is_closed: false,
      };
      // What `fork` would refuse must not be on record, where no edit of the file could mend it.
      await this.#launch(round, true);
      if ((await gitFor(this.#opened).tipOf(this.#plan.into)) === null)
        await this.#moveBranch(commit, null);
      writeRound(run, round);
    }
  }

  /** Settings that the file no longer has go back to their defaults. */
  async #saveSettings(): Promise<void> {
    const { run } = this.#opened;
    const { runSettings } = this.#plan;
    const unset = readCampaign(run)?.saved_settings.filter((name) => !(name in runSettings));
    await this.#execute('init', { ...runSettings, unset });
    await updateCampaign(run, { saved_settings: Object.keys(runSettings) });
  }

  async #openBranch(): Promise<void> {
    const { run } = this.#opened;
    const { into, onto } = this.#plan;
    const { tip, commit, needsRebuild } = await branchPosition(gitFor(this.#opened), this.#plan);
    // Made now, it would keep a commit on which the first round may be refused.
    if (tip === null && readRounds(run).length === 0) return;
    if (commit !== tip) await this.#moveBranch(commit, tip);
    if (!needsRebuild) return;
    const names = forkNames(run).filter((name) => readLanding(run, name)?.state === 'merged');
    const chosen =
      names.length > 0 ? { names: names.filter((name) => !droppedTest(run)(name)) } : { all: true };
    const [refusal] = await this.#merge({ ...chosen, rebuild: true, onto });
    if (!refusal) return;
    throw new ForksError(
      'rebuild_refused',
      `${into} cannot be moved onto ${onto}: ${refusal.name}: ${refusal.reason_detail}`,
      'Add --resolve, drop that fork, or leave out --onto.',
    );
  }

  /** Sees the open round to its end, and lands what a person has brought back. False if the queue is held. */
  async #finishRounds(): Promise<boolean> {
    const { run } = this.#opened;
    const rounds = readRounds(run);
    const open = rounds.find(({ is_closed }) => !is_closed);
    if (open) await this.#launch(open);
    const latestJobOf = ({ name }: Try) => unlessDamaged(() => latestSpec(run, name))?.job;
    const pending = rounds
      .flatMap(({ tries }) => tries)
      .filter((one) => latestJobOf(one) !== one.offered);
    if (!(await this.#wait(pending.map(({ name }) => name)))) return false;

    const isDropped = droppedTest(run);
    const ready = pending
      .map(({ name }) => name)
      .filter((name) => !isDropped(name) && latestResult(run, name)?.status === 'ok');
    const refusals = ready.length > 0 ? await this.#merge({ names: ready }) : [];
    for (const one of pending) {
      one.offered = latestJobOf(one);
      one.left_out = refusals.find(({ name }) => name === one.name)?.reason_detail;
    }
    for (const round of rounds) {
      if (round === open || round.tries.some((one) => pending.includes(one)))
        writeRound(run, { ...round, is_closed: true });
    }
    return true;
  }

  /** `fork` passes over the tasks that it has started before. */
  async #launch({ tries, commit, number }: Round, isDryRun = false): Promise<void> {
    const { run } = this.#opened;
    const unstarted = tries.filter(({ name }) => countJobs(run, name) === 0);
    if (unstarted.length === 0 || isBudgetSpent(run, readSettings(run).budget_usd)) return;
    if (!isDryRun) {
      this.#dropEarlierTries(unstarted, number);
      await keepWarm(run, this.#plan);
    }
    const { data } = await forkAtTip(this.#call, {
      tries: unstarted,
      commit,
      isDryRun,
    });
    for (const warning of data.warnings ?? []) this.#warnings.add(warning);
  }

  /** Their work waits no more, since a new try takes its place. */
  #dropEarlierTries(tries: Try[], round: number): void {
    const { run } = this.#opened;
    const keys = new Set(tries.map(({ key }) => key));
    for (const { name, key } of readRounds(run)
      .slice(0, round - 1)
      .flatMap((earlier) => earlier.tries)) {
      if (keys.has(key) && readLanding(run, name)?.state === 'unmerged') markDropped(run, name);
    }
  }

  /** False if the queue is held. */
  async #ensureBase(): Promise<boolean> {
    const { run } = this.#opened;
    const { base, recipe, training } = this.#plan;
    if (countJobs(run, base) > 0 && !(await this.#wait([base]))) return false;
    const hash = recipe && digest(JSON.stringify(recipe), 16);
    const known = readBase(run, base);
    const isReady = known?.head && !known.expired && hash === readCampaign(run)?.recipe;
    if (recipe === null || isReady) return Boolean(selectBase(run, base));

    this.#report('training');
    await this.#execute('train', { ...training, ensure: true });
    await updateCampaign(run, { recipe: hash });
    if (!(await this.#wait([base]))) return false;
    const result = latestResult(run, base);
    if (result?.status === 'ok') return true;
    await updateCampaign(run, { recipe: null });
    if (readHolds(run).length > 0) return false;
    throw new ForksError(
      'not_ready',
      `The training has failed: ${result?.reason_detail}`,
      `\`${this.#opened.next(`show ${base}`)}\` says more.`,
    );
  }

  /** False if some of them cannot go on until a person acts. */
  async #wait(names: string[]): Promise<boolean> {
    if (names.length === 0) return true;
    const scope = namedJobs(this.#opened.run, names);
    for (;;) {
      const { data, exitCode, afterDelivery } = await waitFor(this.#opened, scope, {
        mode: 'all',
        timeoutS: Number.POSITIVE_INFINITY,
      });
      await afterDelivery?.(true);
      if (data.running + data.queued === 0) return true;
      const [attention] = data.attention;
      if (exitCode === EXIT.failed) {
        if (attention) this.#warnings.add(attention.message);
        return false;
      }
      // A job waits for an approval, which another call may give.
      this.#report(attention?.message ?? 'waiting');
      await sleep(APPROVAL_POLL_MS);
    }
  }

  /** Returns the forks that were left out. */
  async #merge(choice: MergeInput): Promise<Refusal[]> {
    const input = { ...this.#plan.merging, ...choice };
    const { failures, warnings } = await mergeForks(this.#opened, input, this.#call.worktree);
    for (const warning of warnings) this.#warnings.add(warning);
    return failures;
  }

  async #execute(verb: 'init' | 'train', input: object): Promise<void> {
    const { run, context } = this.#opened;
    await this.#verbs[verb].execute({ ...input, run: run.dir }, context);
  }

  async #moveBranch(to: string, from: string | null): Promise<void> {
    const ref = `refs/heads/${this.#plan.into}`;
    await gitFor(this.#opened).run('update-ref', '--create-reflog', ref, to, from ?? '');
  }

  async #tip(rounds: Round[]): Promise<string> {
    const git = gitFor(this.#opened);
    const tip = await git.tipOf(this.#plan.into);
    if (tip !== null) return tip;
    if (rounds.length === 0) return startOfBranch(git, this.#plan);
    throw new ForksError(
      'no_branch',
      `The branch ${this.#plan.into} has been deleted.`,
      'Run the command again to make it anew.',
    );
  }

  #report(message: string): void {
    this.#opened.context.progress?.({ message, done: 0, total: Math.max(this.#left.length, 1) });
  }
}
