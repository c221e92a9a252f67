import type { ShortJob } from '../../../../commands/views/job.ts';
import type { ListedJob } from '../../../../commands/views/listing.ts';
import type { Landing } from '../../../../registry/landing.ts';
import type { Verdict } from '../../../../registry/progress.ts';
import type { Status } from '../../../../registry/result.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { joined, type Text, type Tone, toned } from '../layout/spans.ts';
import { digitsFor, dollars } from '../layout/units.ts';
import { addWarnings, MARKS, prose, spoken } from './parts.ts';

/** A mark as well as a colour, since there may be no colour. */
const STATUSES: Record<Status, { mark: string; tone: Tone }> = {
  running: { mark: '●', tone: 'cyan' },
  queued: { mark: '○', tone: 'dim' },
  ok: { mark: '✓', tone: 'green' },
  failed: { mark: '✗', tone: 'red' },
  killed: { mark: '■', tone: 'yellow' },
  timeout: { mark: '■', tone: 'yellow' },
  lost: { mark: '?', tone: 'red' },
};

export const VERDICT_TONES: Record<Verdict, Tone> = {
  hit: 'green',
  partial: 'yellow',
  miss: 'red',
};

const LANDING_TONES: Record<Landing, Tone> = {
  merged: 'green',
  unmerged: 'yellow',
  unchanged: 'dim',
  superseded: 'dim',
  discarded: 'dim',
  dropped: 'dim',
};

export function landingText(landing: Landing | null): Text {
  return landing && toned(LANDING_TONES[landing], landing);
}

export function statusText(status: Status): Text {
  const { mark, tone } = STATUSES[status];
  return toned(tone, `${mark} ${status}`);
}

export function verdictText(verdict: Verdict | null | undefined, prefix = ''): Text {
  return verdict && toned(VERDICT_TONES[verdict], prefix + verdict);
}

/** Such as "2 running · 5 ok". */
export function countsText(counts: Partial<Record<string, number>>): Text {
  return joined(
    Object.entries(STATUSES).map(
      ([status, { tone }]) => Boolean(counts[status]) && toned(tone, `${counts[status]} ${status}`),
    ),
  );
}

export function addJobTable(page: Page, jobs: ListedJob[]): void {
  const digits = digitsFor(jobs.map((job) => job.cost_usd));
  page.table<ListedJob>(
    [
      { title: 'JOB', cell: ({ job }) => job, minWidth: Math.floor(page.width / 4) },
      {
        title: 'STATUS',
        cell: (job) => (job.mended ? toned('dim', '- mended') : statusText(job.status)),
      },
      { title: 'WORK', cell: mergedText, drop: 1 },
      { title: 'CACHE', cell: ({ cache }) => verdictText(cache?.verdict), drop: 3 },
      { title: 'COST', cell: (job) => costText(job, digits), isFigure: true, drop: 1 },
      { title: 'DETAIL', cell: detailText, minWidth: 16, drop: 2 },
    ],
    jobs,
  );
}

/** A job's first line: its name, how it ended, and any further facts. */
export function addJobTitle(
  page: Page,
  { job, status, reason }: { job: string; status: Status; reason?: string | null },
  facts: Text[] = [],
): void {
  const { mark, tone } = STATUSES[status];
  const ending = toned(tone, reason ? `${status} (${spoken(reason)})` : status);
  page.gap().say([toned('bold', job), '  ', joined([ending, ...facts])], toned(tone, `${mark} `));
}

export function addResult(page: Page, job: ShortJob): void {
  addJobTitle(page, job, [
    verdictText(job.cache?.verdict, 'cache '),
    costText(job),
    job.denials !== undefined && toned('yellow', plural(job.denials, 'denial')),
  ]);
  const output = job.output === undefined ? null : JSON.stringify(job.output, null, 2);
  page.say(job.activity, '  ').say(job.reason_detail?.trimEnd(), '  ');
  if (job.answer !== job.reason_detail) page.say(output ?? job.answer?.trimEnd(), '  ');
  page.facts(
    [
      ['Files', job.files_changed?.join(', ')],
      ['More', job.truncated && toned('cyan', `forks show ${job.job}`)],
      ['Note', job.note],
      ['Hint', prose(job.hint)],
    ],
    { indent: 2 },
  );
  addWarnings(page, job.warnings);
  addSurvivors(page, job.survivors ?? []);
}

export function addSurvivors(page: Page, survivors: { pid: number; name: string }[]): void {
  const named = survivors.map(({ pid, name }) => `${name} (pid ${pid})`);
  if (named.length > 0) page.say(`Still running: ${named.join(', ')}`, MARKS.bad);
}

function mergedText({ merged, landing }: ShortJob): Text {
  return merged !== undefined && landingText(landing ?? (merged ? 'merged' : 'unmerged'));
}

function costText({ cost_usd: usd, cost_estimated: isEstimate }: ShortJob, digits?: number): Text {
  return usd !== undefined && `${isEstimate ? '~' : ''}${dollars(usd, digits)}`;
}

function detailText({ reason, reason_detail: detail, activity, answer }: ShortJob): Text {
  if (!reason && !detail) return activity ?? toned('dim', answer?.trim());
  return joined([reason && spoken(reason), toned('dim', detail)], ': ');
}
