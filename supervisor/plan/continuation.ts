// A further call in a fork's own session: `continue`, a retry, or `merge --resolve`.

import * as v from 'valibot';
import { driverNamed } from '../../drivers/catalog.ts';
import { findUnfinished } from '../../registry/markers.ts';
import { assertHasTranscript } from '../../registry/old-output.ts';
import { assertNotOpen } from '../../registry/open-sessions.ts';
import { priceOf, readPrices } from '../../registry/prices.ts';
import type { Result } from '../../registry/result.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import type { Start } from '../../registry/running.ts';
import { readStart } from '../../registry/running.ts';
import { selectBase, selectNames } from '../../registry/select.ts';
import type { Profile, Session } from '../../registry/session.ts';
import type { GivenSettings } from '../../registry/settings.ts';
import { ISOLATION_FLAGS } from '../../registry/settings.ts';
import type { Spec } from '../../registry/spec.ts';
import { jobsOf, latestSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { coldWriteUsd } from '../bases/economics.ts';
import { isSessionCold } from '../bases/warmth.ts';
import { launchOrder } from './launch-order.ts';
import type { Caller, LaunchFlags } from './planner.ts';
import { assertNoBaseSchema, dependenciesOn, Planner } from './planner.ts';
import type { Submission } from './submit.ts';

export interface ContinueRequest {
  brief: string;
  flags: LaunchFlags;
  /** The settings of the job that it repeats. */
  saved?: GivenSettings;
  images?: string[];
  after?: string[];
  catchUp?: string;
  answerSchema?: string;
}

export function planContinue(caller: Caller, previous: Spec, request: ContinueRequest) {
  const { run } = caller;
  const { name, worktree } = previous;
  const { brief, flags, images = [] } = request;
  assertHasTranscript(run, name);
  const base = selectBase(run, previous.base);
  const { spec: inherited, session } = continuationOf(run, previous);
  const { profile } = inherited.lineage ?? base;
  const subject = { name: base.name, profile, source: base, isResuming: session !== null };
  const planner = new Planner(caller, { ...subject, inherited: lastingSettings(previous) }, flags);
  const settings = planner.settingsWith({}, images, request.saved);
  if (request.answerSchema !== undefined) assertNoBaseSchema(profile);

  // A fork that never ran still depends on its parents.
  const earlier = session ? dependenciesOn([]) : previous;
  const parents = parentsOf(run, name, request.after ?? []);
  const spec = {
    ...planner.common,
    ...inherited,
    name,
    settings,
    worktree,
    task: previous.task,
    attempt_of: previous.attempt_of,
    answer_schema: request.answerSchema ?? previous.answer_schema,
    with_results: session ? undefined : previous.with_results,
    images: [...inherited.images, ...images],
    after: [...earlier.after, ...parents],
    needs_ok: [...(earlier.needs_ok ?? earlier.after), ...parents],
    starts_from: [...(earlier.starts_from ?? earlier.after), ...parents],
    runs_setup: flags.setup !== undefined,
    catch_up: request.catchUp,
  };
  const cold =
    session && isSessionCold(profile, session, Date.now()) ? coldCost(run, profile, session) : null;
  return {
    profile,
    settings,
    coldUsd: cold?.usd,
    warnings: [...(cold ? [cold.warning] : []), ...planner.warnings],
    submissions(): Submission[] {
      if (finishedFork(run, name).job === previous.job) return [{ spec, brief }];
      throw new ForksError('busy', `${name} has gone on meanwhile.`, 'Run the command again.');
    },
  };
}

/**
 * How a fork goes on, and its session as its last request left it. If it ended before it had one,
 * there is nothing to resume, and it is forked again.
 */
export function continuationOf(run: Run, previous: Spec) {
  const common = { kind: 'continue', ...dependenciesOn([]), runs_setup: false } as const;
  for (const job of jobsOf(run, previous.name).toReversed()) {
    const result = readResult(run, job);
    const session = result?.findings.session;
    const start = session && readStart(run, job);
    if (!start || !isResumable(result, start, session)) continue;
    const lineage = { ...start.lineage, resumes: { id: session.id, total_usd: session.total_usd } };
    return { spec: { ...common, lineage, images: [] }, session };
  }
  return { spec: { ...common, lineage: null, images: previous.images }, session: null };
}

/** An agent that was killed early may not have saved anything yet. */
function isResumable(result: Result, start: Start, session: Session): boolean {
  const driver = driverNamed(start.lineage.profile.driver);
  return !result.cost_estimated || driver.findTranscript(start.agent_home, session.id) !== null;
}

export function finishedFork(run: Run, name: string): Spec {
  const spec = latestSpec(run, name);
  if (!spec || spec.kind === 'train') {
    throw new ForksError(
      'not_a_fork',
      `${name} is a base, and continuing it would change it for every fork.`,
      `Use \`forks fork ${name}\`, or \`forks train NEW --from ${name}\`.`,
    );
  }
  if (findUnfinished(run, spec.job)) {
    throw new ForksError(
      'busy',
      `${spec.job} has not finished.`,
      `Use \`forks wait ${name}\` first.`,
    );
  }
  assertNotOpen(run, name);
  return spec;
}

/** Refuses a parent that itself still waits for this fork. */
function parentsOf(run: Run, name: string, given: string[]): string[] {
  const parents = selectNames(run, given, 'whole').filter(
    (parent) => parent !== name || given.includes(name),
  );
  launchOrder(run, new Map([[name, parents]]));
  return parents;
}

/** What a fork may do stays as it was. Its limits were for one job, and start afresh. */
function lastingSettings({ settings }: Spec): GivenSettings {
  const { permission_mode, allowed_tools, disallowed_tools, spare, ask, setup, check } = settings;
  const rules = { permission_mode, allowed_tools, disallowed_tools, spare, ask };
  return {
    ...rules,
    ...v.parse(v.object(ISOLATION_FLAGS), settings),
    worktree: settings.worktree,
    setup,
    check,
    remote: false,
  };
}

/** Reviving the base would not help: its new entry lies on another branch of the conversation. */
function coldCost(run: Run, profile: Profile, session: Session) {
  const price = priceOf(readPrices(run), profile.model);
  const usd = coldWriteUsd(session, price, session.service_tier);
  const cost = usd === null ? '' : `, up to about $${usd.toFixed(2)}`;
  return {
    usd,
    warning: `The fork has gone cold: its ${session.tokens} tokens are paid for again${cost}.`,
  };
}
