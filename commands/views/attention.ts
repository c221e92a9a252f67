import * as v from 'valibot';
import { readBases } from '../../registry/bases.ts';
import { type Hold, readHolds } from '../../registry/holds.ts';
import { unansweredApprovals } from '../../registry/mailbox.ts';
import { listMarkers } from '../../registry/markers.ts';
import { isStopped, pidOf } from '../../registry/owners.ts';
import { lastBeatAt, readHeartbeat } from '../../registry/running.ts';
import { describeBilling } from '../../registry/session.ts';
import { listSigns, signAgeMs } from '../../registry/signs.ts';
import { payerCheck } from '../../supervisor/adopt.ts';
import { callbackState } from '../../supervisor/queue/callbacks.ts';
import type { Entry, UnfinishedJobs } from '../../supervisor/queue/entries.ts';
import { heldForPerson, holdFinder } from '../../supervisor/queue/held.ts';
import { toForksError } from '../../system/errors.ts';
import { platform } from '../../system/processes/current.ts';
import { awakeSecondsSince } from '../../system/processes/power.ts';
import { quoteForShell } from '../../system/shell-quote.ts';
import { clip, plural } from '../../system/text.ts';
import type { OpenRun } from '../core/open-run.ts';
import { type ByteBudget, clipBytes, EXCERPT_BYTES, jsonBytes } from '../core/size.ts';

/** Most urgent first. */
const KINDS = [
  'approval',
  'registry',
  'auth',
  'credit',
  'billing',
  'cache_misses',
  'orphaned',
  'missing_program',
  'overload',
  'usage_limit',
  'usage_window',
  'on_done',
  'unresponsive',
  'stall',
  'omitted',
] as const;

const MAX_MESSAGE = 800;
const CALLBACK_FAILURES_TO_REPORT = 3;
const UNRESPONSIVE_AFTER_S = 60;
/** A supervisor that runs touches its sign more often than this. */
const STALE_SIGN_MS = 10_000;

export const AttentionSchema = v.object({
  kind: v.picklist(KINDS),
  job: v.nullable(v.string()),
  message: v.string(),
  next: v.nullable(v.string()),
  /** For an approval. An input that is too long for this reply is in `show`. */
  request: v.optional(v.string()),
  tool: v.optional(v.string()),
  input: v.optional(v.unknown()),
  /** When a hold for a limit or a passing fault ends by itself. Null if it needs a person. */
  resets_at: v.optional(v.nullable(v.string())),
});
export type Attention = v.InferOutput<typeof AttentionSchema>;

export interface Situation extends UnfinishedJobs {
  /** The jobs that will not move until a person acts. */
  held: Set<string>;
  /** The jobs whose supervisor has been stopped for a while, so that none of their limits holds. */
  unwatched: Set<string>;
  attention: Attention[];
}

/** The unfinished jobs, and what somebody should act on. */
export function situationOf(opened: OpenRun): Situation {
  const { run, context } = opened;
  const { entries, unreadable } = opened.entries.read();
  const problems: unknown[] = [...opened.recovery.problems];
  const bases = readBases(run, (error) => problems.push(error));
  const readable = holdsIfReadable(opened, problems);
  const holds = readable ?? [];

  const mayPay = payerCheck(bases, context.env);
  const hasBase = ({ spec }: Entry) => bases.some(({ name }) => name === spec.base);
  const isStranded = (entry: Entry) =>
    entry.stage === 'queued' && !entry.isOwned && !mayPay(entry.spec);
  const held = heldForPerson(
    entries,
    holds,
    (entry) => !readable || !hasBase(entry) || isStranded(entry),
  );

  const holdOn = holdFinder(holds);
  const queued = entries.filter(({ stage }) => stage === 'queued');
  const stopped = stoppedSupervisors(opened, entries);
  const attention = [
    ...stopped.map(({ owner, jobs }) => stoppedAttention(opened, owner, jobs)),
    ...problems.map((problem) => registryAttention(problem)),
    ...entries.flatMap((entry) => approvalAttention(opened, entry)),
    ...callbackAttention(opened),
    ...holds.flatMap((hold) => holdAttention(opened, hold, queued) ?? []),
    ...strandedAttention(
      opened,
      queued.filter((entry) => hasBase(entry) && !holdOn(entry.spec) && isStranded(entry)),
    ),
    ...entries.flatMap(
      (entry) => (entry.stage === 'running' && silenceAttention(opened, entry)) || [],
    ),
  ];
  const unwatched = new Set(stopped.flatMap(({ jobs, isStale }) => (isStale ? jobs : [])));
  return { entries, unreadable, held, unwatched, attention: byUrgency(attention) };
}

export function byUrgency(attention: Attention[]): Attention[] {
  const unique = new Map(attention.map((item) => [item.message, item]));
  return [...unique.values()]
    .map((item) => ({ ...item, message: clip(item.message, MAX_MESSAGE) }))
    .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

/** Ends the items that fit in a reply with one that counts the rest. */
export function withOmittedCount(shown: Attention[], all: Attention[]): Attention[] {
  if (shown.length === all.length) return shown;
  const message = `${all.length - shown.length} more did not fit: add --full.`;
  return [...shown, { kind: 'omitted', job: null, message, next: null }];
}

/** Adds the problems that came to light while the rest of a reply was read. */
export function fitAttention(
  budget: ByteBudget,
  shown: Attention[],
  all: Attention[],
  problems: Attention[],
): Attention[] {
  const fitting = byUrgency([...shown, ...budget.take(byUrgency(problems))]);
  return withOmittedCount(fitting, byUrgency([...all, ...problems]));
}

export function registryAttention(problem: unknown, job: string | null = null): Attention {
  const { message, hint } = toForksError(problem);
  return { kind: 'registry', job, message: `${message} ${hint}`, next: null };
}

function holdsIfReadable({ run }: OpenRun, problems: unknown[]): Hold[] | null {
  try {
    return readHolds(run);
  } catch (error) {
    problems.push(error);
    return null;
  }
}

function holdAttention(opened: OpenRun, hold: Hold, queued: Entry[]): Attention | null {
  const applies = holdFinder([hold]);
  const waiting = queued.filter(({ spec }) => applies(spec));
  const count = waiting.length > 0 ? plural(waiting.length, 'queued job') : 'new forks';
  const next = opened.next('resume');
  const item = (job: string | null, advice: string) => ({
    kind: hold.kind,
    job,
    message: `Holding ${count}. ${advice} ${hold.message}`.trim(),
    next,
  });

  /** For a hold that ends by itself if it has a time. */
  const timed = (job: string, at: string | null, ifTimed: string, otherwise: string) =>
    at === null
      ? { ...item(job, otherwise), resets_at: at }
      : { ...item(job, ifTimed), next: opened.next('wait'), resets_at: at };

  switch (hold.kind) {
    case 'orphaned':
      return waiting[0] ? item(waiting[0].job, 'Resume to start them.') : null;
    case 'auth':
      return item(hold.job, 'Authentication failed: log in or correct the key, then resume.');
    case 'cache_misses':
      return item(hold.job, 'Resume to accept the cost, or retrain.');
    case 'credit':
      return item(hold.job, 'The account cannot pay: add credit, then resume.');
    case 'usage_limit':
      return timed(
        hold.job,
        hold.resets_at,
        `The usage limit resets at ${hold.resets_at}, and the queue then goes on by itself.`,
        'The usage limit has no known reset time: resume once it has reset.',
      );
    case 'usage_window':
      return timed(
        hold.job,
        hold.resets_at,
        `The window resets at ${hold.resets_at}, and the queue then goes on by itself.`,
        'The window has no known reset time: resume once it has reset.',
      );
    case 'overload':
      return timed(
        hold.job,
        hold.retry_at,
        `The API is overloaded or out of reach. One job tries again at ${hold.retry_at}.`,
        `The API has been overloaded or out of reach since ${hold.first_at}: resume once it is back.`,
      );
    case 'missing_program':
      return timed(
        hold.job,
        hold.retry_at,
        `The agent's program is missing. It is looked for again at ${hold.retry_at}.`,
        `The agent's program has been missing since ${hold.first_at}: install it again, then resume.`,
      );
  }
}

function strandedAttention(opened: OpenRun, stranded: Entry[]): Attention[] {
  const [first] = stranded;
  if (!first) return [];
  const message =
    `${plural(stranded.length, 'queued job')} lost their supervisor, and this environment would ` +
    `bill them differently. Resume from a shell with their billing path ` +
    `(${describeBilling(first.spec.billing)}), or kill them.`;
  return [{ kind: 'billing', job: first.job, message, next: opened.next('resume') }];
}

function stoppedSupervisors({ run }: OpenRun, entries: Entry[]) {
  return listSigns(run).flatMap((sign) => {
    const { owner } = sign;
    const isStale = (signAgeMs(run, sign) ?? 0) > STALE_SIGN_MS;
    // Where a look at a process starts a program, a blocked wait cannot afford one at every poll.
    const isWorthALook = isStale || platform.trustAliveMs === 0;
    if (!isWorthALook || !isStopped(owner)) return [];
    const jobs = entries.filter((entry) => entry.owner === owner).map(({ job }) => job);
    return jobs.length > 0 ? { owner, jobs, isStale } : [];
  });
}

function stoppedAttention(opened: OpenRun, owner: string, jobs: string[]): Attention {
  const pid = pidOf(owner);
  const message =
    `The supervisor of ${plural(jobs.length, 'job')} is stopped, so no deadline or budget is kept ` +
    `and its queue does not move. \`kill -CONT ${pid}\` lets it go on.`;
  return { kind: 'unresponsive', job: jobs[0] ?? null, message, next: opened.next('wait') };
}

function silenceAttention(opened: OpenRun, { job, spec }: Entry): Attention | null {
  const heartbeat = readHeartbeat(opened.run, job);
  if (!heartbeat) return null;
  const sinceBeatS = awakeSecondsSince(heartbeat.clocks.monotonic_s);
  if (sinceBeatS > UNRESPONSIVE_AFTER_S) {
    const message = `No heartbeat for ${job} since ${lastBeatAt(opened.run, job)}: its supervisor is paused, or gone from another pid namespace.`;
    return { kind: 'unresponsive', job, message, next: opened.next(`kill ${job}`) };
  }
  const limitS = spec.settings.stall_after_s;
  const quietS = heartbeat.clocks.quiet_s;
  if (quietS < limitS / 2) return null;
  const message = `${job} has shown no sign of life for ${Math.round(quietS)} s, and is ended at ${limitS} s.`;
  return { kind: 'stall', job, message, next: opened.next(`logs ${job}`) };
}

function approvalAttention(opened: OpenRun, { job, stage, spec }: Entry): Attention[] {
  if (stage !== 'running' || !spec.settings.ask) return [];
  return unansweredApprovals(opened.run, job).map(({ request, tool, input }) => ({
    kind: 'approval',
    job,
    request,
    tool,
    input:
      opened.full || jsonBytes(input) <= EXCERPT_BYTES.long
        ? input
        : clipBytes(JSON.stringify(input), EXCERPT_BYTES.long),
    message: `${job} asks to use ${tool}. Approve request ${request}, or add --deny.`,
    next: opened.next(`approve ${job} ${quoteForShell(request)}`),
  }));
}

function callbackAttention(opened: OpenRun): Attention[] {
  return listMarkers(opened.run, 'notifying').flatMap(({ job }) => {
    const state = callbackState(opened.run, job);
    if (state.failures < CALLBACK_FAILURES_TO_REPORT) return [];
    const advice = `\`resume\` tries again, and \`kill ${job}\` gives up.`;
    const message = `The --on-done command of ${job} has failed ${state.failures} times. ${advice} ${state.error}`;
    return { kind: 'on_done', job, message, next: opened.next('resume') };
  });
}
