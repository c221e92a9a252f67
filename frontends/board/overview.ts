import { basename, dirname } from 'node:path';
import { isInsideFork } from '../../commands/core/command.ts';
import type { OpenRun } from '../../commands/core/open-run.ts';
import {
  type Attention,
  byUrgency,
  registryAttention,
  situationOf,
} from '../../commands/views/attention.ts';
import { baseView } from '../../commands/views/base.ts';
import { bookedJobs, costReport } from '../../commands/views/cost-report.ts';
import { type JobView, jobView } from '../../commands/views/job.ts';
import { readBases } from '../../registry/bases.ts';
import { readFork } from '../../registry/fork.ts';
import type { LedgerEntry } from '../../registry/ledger-line.ts';
import type { Marker } from '../../registry/markers.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { readSettings } from '../../registry/settings.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { liveUsd } from '../../registry/spend.ts';
import { changeStamp } from '../../system/files.ts';
import { unlessDamaged } from '../../system/records.ts';
import { oneLine } from '../../system/text.ts';
import { noticeOutsideMerges } from '../../workspace/merge/outside-merges.ts';
import type { JobRow, Spend, Summary } from './protocol.ts';
import { readable } from './readable.ts';
import { describePayer, reasonsToWait } from './waiting.ts';

const GIST_LENGTH = 160;
const HISTORY_POINTS = 200;

/** Looks at a run again and again. Only running jobs are read each time. */
export class Overview {
  readonly #opened: OpenRun;
  #books: Books | null = null;
  /** A row holds for as long as its job's version is the same. */
  #rows = new Map<string, { version: string | null; row: JobRow }>();

  constructor(opened: OpenRun) {
    this.#opened = opened;
  }

  read(): { summary: Summary; rows: JobRow[] } {
    const { run, context } = this.#opened;
    // Unfinished jobs come first, so that one which ends meanwhile is in the books.
    const situation = situationOf(this.#opened);
    const { entries, held, attention } = situation;
    noticeOutsideMerges(run, context.env);
    const stamp = changeStamp(run.path('ledger.jsonl'));
    if (this.#books?.stamp !== stamp) this.#books = readBooks(run, stamp);
    const { booked, report, history } = this.#books;
    const problems = this.#refreshRows(entries, booked);

    const settings = readSettings(run);
    const { total_usd, estimated_usd, unpriced_jobs, saved_usd, cache } = report;
    const runningUsd = liveUsd(run);
    const isUnpriced = total_usd === null && runningUsd === 0;
    const summary: Summary = {
      title: titleOf(run),
      folder: run.dir,
      may_act: !isInsideFork(context),
      attention: byUrgency([...attention, ...problems]),
      held: [...held],
      payer: describePayer(run, attention, context.env),
      bases: readBases(run).map((base) => ({
        ...baseView(base, entries, settings, context.env),
        warm_since: base.warmth.touched_at,
      })),
      spend: {
        spent_usd: isUnpriced ? null : roundUsd((total_usd ?? 0) + runningUsd),
        budget_usd: settings.budget_usd ?? null,
        estimated_usd: roundUsd(estimated_usd + runningUsd),
        unpriced_jobs,
        saved_usd,
        cache,
        history,
      },
    };
    const reasons = reasonsToWait(run, situation);
    const rows = [...this.#rows.values()].map(({ row }) => {
      const reason = reasons.get(row.job);
      return reason ? { ...row, waits_for: reason } : row;
    });
    return { summary, rows };
  }

  /** Returns what kept any job from being read. */
  #refreshRows(unfinished: Marker[], booked: LedgerEntry[]): Attention[] {
    const { run } = this.#opened;
    const known = this.#rows;
    const problems: Attention[] = [];
    this.#rows = new Map();
    const refresh = (job: string, marker: Marker | null, version: string | null) => {
      const kept = known.get(job);
      try {
        const isCurrent = kept && version !== null && kept.version === version;
        const row = isCurrent ? kept.row : rowOf(run, jobView(run, job, marker));
        this.#rows.set(job, { version, row });
      } catch (error) {
        problems.push(registryAttention(error, job));
      }
    };
    const landings = changeStamp(run.indexPath('unmerged'));
    for (const { job, ended_at: endedAt } of booked) {
      const mayLand = known.get(job)?.row.landing !== null;
      refresh(job, null, mayLand ? `${endedAt} ${landings}` : endedAt);
    }
    for (const marker of unfinished) {
      refresh(marker.job, marker, marker.stage === 'queued' ? `queued ${marker.order}` : null);
    }
    return problems;
  }
}

type Books = ReturnType<typeof readBooks>;

function readBooks(run: Run, stamp: string | null) {
  const booked = [...bookedJobs(run)];
  return { stamp, booked, report: costReport(booked, 'base'), history: historyOf(booked) };
}

/** Running totals, thinned to what a chart can show. The last one is always kept. */
function historyOf(booked: LedgerEntry[]): Spend['history'] {
  let total = 0;
  const points = booked
    .toSorted((a, b) => Date.parse(a.ended_at) - Date.parse(b.ended_at))
    .map(({ ended_at: at, cost_usd: usd }) => {
      total += usd ?? 0;
      return { at, usd: roundUsd(total) };
    });
  const stride = Math.ceil(points.length / HISTORY_POINTS);
  return points.filter((_, index) => index % stride === 0 || index === points.length - 1);
}

function rowOf(run: Run, view: JobView): JobRow {
  const fork = unlessDamaged(() => readFork(run, view.name));
  const { job, name, landing, kind, base, status, reason, created_at, started_at, ended_at } = view;
  const gist = view.activity ?? view.reason_detail ?? view.answer ?? '';
  return {
    job,
    name,
    landing,
    task: fork?.fields
      ? oneLine(readable(taskLabel(fork.title(), fork.fields)), GIST_LENGTH)
      : null,
    attempt_of: fork?.attemptOf ?? null,
    waits_for: null,
    check_ok: view.check?.ok ?? null,
    has_output: view.output !== null && view.output !== undefined,
    kind,
    base,
    status,
    reason,
    created_at,
    started_at,
    ended_at,
    is_upkeep: isUpkeep(kind),
    cost_usd: view.cost_usd,
    cost_estimated: view.cost_estimated,
    verdict: view.cache.verdict,
    gist: oneLine(readable(gist), GIST_LENGTH),
  };
}

/** The tasks of a list share their prompt, so what follows their only field says nothing. */
function taskLabel(title: string, task: Record<string, unknown>): string {
  const [value, ...others] = Object.values(task);
  if (typeof value !== 'string' || others.length > 0) return title;
  const start = title.indexOf(value);
  return start === -1 ? value : title.slice(0, start + value.length);
}

/** `shop / default` for the run in shop/.forks/default. */
function titleOf({ dir }: Run): string {
  const parent = dirname(dir);
  if (basename(parent) !== '.forks') return basename(dir);
  return `${basename(dirname(parent))} / ${basename(dir)}`;
}
