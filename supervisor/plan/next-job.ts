// The one way to make a fork's later job, and the table of what that job inherits.

import { driverNamed } from '../../drivers/catalog.ts';
import type { Fork } from '../../registry/fork.ts';
import type { Profile, Session } from '../../registry/session.ts';
import type { Terms } from '../../registry/settings.ts';
import { mergeTerms } from '../../registry/settings.ts';
import type { Cause, Lineage, Spec } from '../../registry/spec.ts';
import { isReview } from '../../registry/spec.ts';
import type { Launch } from './planner.ts';
import { assertSameTerms } from './review.ts';
import { assertScopeFields } from './scope.ts';
import type { Submission } from './submit.ts';

/** Why a fork gets a further job. */
export type Occasion = 'follow_up' | 'retry' | 'resolve' | 'redo';

const OCCASIONS: Record<Cause['type'], Occasion> = {
  task: 'redo',
  follow_up: 'follow_up',
  retry: 'retry',
  resolve: 'resolve',
  // It too is the same request going on.
  review: 'retry',
};

/**
 * Where a later job gets a setting from. Its own flags come on top: a value replaces, a list adds.
 * - `sticks`: the latest job, whether a flag or `init` set it.
 * - `kept`: the latest flag that the fork was given, or else today's default.
 * - `repeated`: the flags of the job that is redone, or else today's default.
 * - `reset`: today's default.
 * - `off`: it is false.
 */
type Rule = 'sticks' | 'kept' | 'repeated' | 'reset' | 'off';
type Rules = Record<Occasion, Rule>;

// A retry is the same request going on, and nobody is there to check other settings for it.
const STICKS: Rules = { follow_up: 'sticks', retry: 'sticks', resolve: 'sticks', redo: 'sticks' };
const KEPT: Rules = { follow_up: 'kept', retry: 'sticks', resolve: 'kept', redo: 'kept' };
const FOR_ONE_REQUEST: Rules = {
  follow_up: 'reset',
  retry: 'sticks',
  resolve: 'reset',
  redo: 'repeated',
};

export const INHERITANCE: Record<keyof Terms, Rules> = {
  sandbox: STICKS,
  read_only: STICKS,
  disallowed_tools: STICKS,
  worktree: STICKS,
  pool: STICKS,
  may_change: STICKS,
  review: STICKS,
  // Conflicts cannot travel to a worker.
  remote: { ...STICKS, resolve: 'off' },

  allowed_tools: KEPT,
  allow_host: KEPT,
  allow_read: KEPT,
  allow_write: KEPT,
  unconfined_checks: KEPT,
  pass_env: KEPT,
  spare: KEPT,
  copy: KEPT,
  start: KEPT,
  permission_mode: KEPT,
  ask: KEPT,
  trust_project: KEPT,
  setup: KEPT,
  check: KEPT,
  keep_generated: KEPT,
  answer_schema: KEPT,
  max_minutes: KEPT,
  stall_after_s: KEPT,
  orphan_after_s: KEPT,
  max_budget_usd: KEPT,

  retries: { ...FOR_ONE_REQUEST, resolve: 'kept' },
  on_done: FOR_ONE_REQUEST,
  unattended: FOR_ONE_REQUEST,
};

/** What a job is asked. A redo has the cause of the job that it repeats. */
export interface JobRequest {
  cause: Cause;
  brief: string;
  redoOf?: Spec;
  flags?: Terms;
  images?: string[];
  parents?: string[];
}

/** What a job's launch decides, once it knows what the job inherits. */
type Settle = (inherited: Terms, profile: Profile | null) => Launch;

export function nextJob(fork: Fork, request: JobRequest, settle: Settle): Submission {
  const { cause, brief, redoOf, flags = {}, images = [], parents = [] } = request;
  const { name, latest } = fork;
  assertScopeFields(flags.may_change, [cause.type === 'task' ? cause : fork]);
  if (cause.type === 'review') assertSameTerms(fork, flags);
  const occasion = redoOf ? 'redo' : OCCASIONS[cause.type];
  const { given, inherited } = inheritedTerms(latest, occasion, redoOf);
  const isFromBase = cause.type === 'task' || cause.type === 'review';
  const lineage = isFromBase ? null : (resumption(fork)?.lineage ?? null);

  // A fork that never had a session is forked again, with what it was to be given.
  const isUnbegun = lineage === null && !redoOf && cause.type !== 'review';
  const unmet = isUnbegun && occasion !== 'retry' ? latest : { parents: [], after: [] };
  const informants = cause.type === 'task' ? cause.with_results : [];
  const spec = {
    ...settle(inherited, lineage?.profile ?? null),
    name,
    kind: isFromBase ? ('fork' as const) : ('continue' as const),
    cause,
    given: mergeTerms(given, flags),
    lineage,
    worktree: latest.worktree,
    images: [...(isUnbegun ? latest.images : []), ...images],
    parents: [...new Set([...unmet.parents, ...parents])],
    after: [...new Set([...unmet.after, ...parents, ...informants])],
  };
  return { spec, brief };
}

/** `given` has only what flags gave. `inherited` also has what sticks. */
export function inheritedTerms(latest: Spec, occasion: Occasion, redone: Spec = latest) {
  const under = (wanted: Rule[], terms: Terms): Terms => {
    const names = Object.entries(INHERITANCE)
      .filter(([, rules]) => wanted.includes(rules[occasion]))
      .map(([name]) => name);
    return Object.fromEntries(Object.entries(terms).filter(([name]) => names.includes(name)));
  };
  const given = mergeTerms(
    under(['sticks', 'kept'], latest.given),
    under(['repeated'], redone.given),
  );
  // Where it works is settled, whatever `init` has saved since.
  const place = { worktree: latest.worktree !== null, remote: latest.settings.remote ?? false };
  const stuck = under(['sticks'], { ...latest.settings, ...place });
  return { given, inherited: { ...given, ...stuck, ...under(['off'], { remote: false }) } };
}

/** The fork's session as its last request left it. Null if it ended before it had one. */
export function resumption(fork: Fork): { lineage: Lineage; session: Session } | null {
  for (const { spec, start, result } of fork.startedJobs()) {
    const session = result?.findings.session;
    if (!session || isReview(spec)) continue;
    // An agent that was killed early may not have saved anything yet.
    const driver = driverNamed(start.lineage.profile.driver);
    if (result.cost_estimated && !driver.findTranscript(start.agent_home, session.id)) continue;
    const resumes = { id: session.id, total_usd: session.total_usd };
    return { lineage: { ...start.lineage, resumes }, session };
  }
  return null;
}
