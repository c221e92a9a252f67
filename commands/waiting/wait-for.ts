import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { DRIVERS } from '../../drivers/catalog.ts';
import { nonNegative } from '../../registry/fields.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { runDeleted, withLock } from '../../registry/lock.ts';
import { nameOf } from '../../registry/names.ts';
import { Wake } from '../../system/wake.ts';
import { isInsideFork, type Reply } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { situationOf } from '../views/attention.ts';
import { collect, type WaitReply } from './collect.ts';
import type { Scope } from './scope.ts';
import { waitVerdict } from './verdict.ts';

/** Also how often a blocked wait shows the supervisors that it is still there. */
const POLL_MS = 250;
const LONG_QUEUE = 20;
/** A look at thousands of jobs takes a while, so their polls are further apart. */
const POLL_MS_PER_JOB = 0.5;
const LONGEST_POLL_MS = 2000;
/** Agents' shells kill a command after ten minutes. */
const AGENT_SHELL_TIMEOUT_S = 570;
const AGENT_SHELL_MARKS = [
  ...DRIVERS.map(({ habits }) => habits.shellMark),
  'AI_AGENT',
  'FORKS_CHILD',
];

export const TIMEOUT_FLAG = {
  timeout_s: v.optional(
    nonNegative(
      "Stop waiting after this long; 0 looks once (default: 570 in an agent's shell, else never)",
    ),
  ),
};

export interface WaitOptions {
  mode: 'all' | 'any';
  timeoutS: number | undefined;
  warnings?: string[];
  /** Whether more jobs are to come, as between the rounds of a campaign. */
  expectsMore?: () => boolean;
}

/** Blocks until the jobs in scope allow a reply, and claims the results that the reply holds. */
export async function waitFor(
  opened: OpenRun,
  scope: Scope,
  options: WaitOptions,
): Promise<Reply<WaitReply>> {
  const { run, context } = opened;
  const { mode, timeoutS = context.timeoutS ?? defaultTimeoutS(context.env) } = options;
  const deadline = performance.now() + timeoutS * 1000;
  const isConsuming = run.exists() && !isInsideFork(context);
  const mustExist = run.exists();
  const wake = new Wake([run.indexPath('undelivered'), run.indexPath('running')]);
  const awaited = new Set<string>();
  let most = 0;

  const look = () => {
    // First, so that the jobs of a round that starts meanwhile are seen.
    const expectsMore = options.expectsMore?.() ?? false;
    const situation = situationOf(opened);
    const unfinished = [...situation.entries, ...situation.unreadable].filter(({ job }) =>
      scope.includes(job),
    );
    for (const { job } of unfinished) awaited.add(nameOf(job));
    const needsAnswer = situation.attention.some(
      ({ kind, job }) => kind === 'approval' && scope.includes(job ?? ''),
    );
    const isUnwatched = unfinished.some(({ job }) => situation.unwatched.has(job));
    const state = {
      mode,
      unfinished: unfinished.length + Number(expectsMore),
      held: unfinished.filter(({ job }) => situation.held.has(job)).length,
      results: mode === 'any' ? scope.countResults(unfinished) : 0,
      mustReturn: needsAnswer || isUnwatched || performance.now() >= deadline,
    };
    return {
      situation,
      unfinished,
      awaited,
      state,
      warnings: options.warnings ?? [],
      isOver: waitVerdict({ ...state, failures: 0 }) !== null,
    };
  };
  // Again under the lock, because another wait may have taken the results meanwhile.
  const finish = (locked: LockedRun | null) => {
    const seen = look();
    return seen.isOver ? collect(opened, scope, seen, locked) : null;
  };

  try {
    for (;;) {
      context.signal?.throwIfAborted();
      if (mustExist && !run.exists()) throw runDeleted(run);
      // A damaged record shows in `attention`. Anything else would keep this wait from ever ending.
      const fatal = opened.recovery.problems.find(({ code }) => code !== 'record_damaged');
      if (fatal) throw fatal;

      const { unfinished, isOver } = look();
      const reply = isOver && (isConsuming ? await withLock(run, finish) : finish(null));
      if (reply) return reply;

      most = Math.max(most, unfinished.length);
      const running = unfinished.filter(({ stage }) => stage === 'running').length;
      const queued = unfinished.length - running;
      const message = `${running} running, ${queued} queued`;
      context.progress?.({ message, done: most - unfinished.length, total: most });
      const pollMs = Math.min(Math.max(POLL_MS, queued * POLL_MS_PER_JOB), LONGEST_POLL_MS);
      const pauseMs = Math.min(pollMs, deadline - performance.now());
      // The end is far off, and a look at a long queue after every job would slow the supervisor.
      if (mode === 'all' && queued > LONG_QUEUE) await sleep(pauseMs);
      else await wake.next(pauseMs);
      await opened.attend();
    }
  } finally {
    wake.close();
  }
}

function defaultTimeoutS(env: NodeJS.ProcessEnv): number {
  return AGENT_SHELL_MARKS.some((name) => env[name])
    ? AGENT_SHELL_TIMEOUT_S
    : Number.POSITIVE_INFINITY;
}
