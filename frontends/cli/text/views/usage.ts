import * as v from 'valibot';
import { usage } from '../../../../commands/usage.ts';
import type { CostRow } from '../../../../commands/views/cost-report.ts';
import { promptTokens } from '../../../../registry/progress.ts';
import { StatusSchema } from '../../../../registry/result.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { joined, type Text, toned } from '../layout/spans.ts';
import {
  bar,
  count,
  digitsFor,
  dollars,
  gauge,
  percent,
  relative,
  UNKNOWN,
} from '../layout/units.ts';
import { statusText, VERDICT_TONES } from './jobs.ts';
import { addFooter, addWarnings, defineView, prose, spoken } from './parts.ts';
import { addPrices } from './prices.ts';

type Report = v.InferOutput<typeof usage.output>;

interface Bar {
  label: string;
  figure: string;
  bar: Text;
  note?: Text;
}

const KIND_LABELS = new Map([
  ['train', 'Training'],
  ['seal', 'Sealing'],
  ['fork', 'Forks'],
  ['continue', 'Follow-ups'],
  ['ping', 'Pings'],
  ['revive', 'Revivals'],
]);
const NEARLY_SPENT = 0.8;

export const usageView = defineView(usage.output, addUsage);

export function addUsage(page: Page, report: Report): void {
  addHeadline(page, report);
  const barWidth = Math.min(40, Math.floor(page.width / 3));
  addBars(page, [comparison(report, barWidth), kinds(report, barWidth), gauges(report, barWidth)]);
  addNotes(page.gap(), report);
  addRows(page.gap(), report);
  addWarnings(page.gap(), [...caveats(report), ...(report.warnings ?? [])]);
  if (report.prices) addPrices(page, report.prices);
  addFooter(page, report);
}

function addHeadline(page: Page, report: Report): void {
  const { total_usd: total, saved_usd: saved, running_usd: running } = report;
  const live = running > 0 && `${dollars(running)} more in running jobs`;
  if (report.rows.length === 0) {
    page.say(joined(['No finished job to report on', live]));
    return;
  }
  const spent =
    total === null
      ? ['Cost unknown']
      : [[toned('bold', dollars(total)), ' spent'], savings(total, saved)];
  page.say(joined([...spent, live]));
}

function addNotes(page: Page, report: Report): void {
  const { saved_usd: saved, reread_usd: reread } = report;
  if (saved) page.say(toned('dim', report.saved_note));
  if (!reread) return;
  const advice = 'A smaller base, with `fork --context`, lowers that.';
  page.say(prose(`Forks paid ${dollars(reread)} to read their base on every turn. ${advice}`));
}

function savings(total: number, saved: number | null): Text {
  if (saved === null) return 'savings unknown';
  if (saved < 0) return toned('yellow', `upkeep has cost ${dollars(-saved)} more than it saved`);
  if (saved === 0) return null;
  return [
    toned('green', dollars(saved)),
    ` saved by the cache (${percent(saved / (total + saved))})`,
  ];
}

/** What was paid, against the same jobs with the base written cold for each. */
function comparison({ total_usd: total, saved_usd: saved, runs }: Report, width: number): Bar[] {
  if (saved === null || saved <= 0 || !total) return [];
  const cold = total + saved;
  const digits = digitsFor([total]);
  return [
    {
      label: runs === undefined ? 'This run' : 'All runs',
      figure: dollars(total, digits),
      bar: bar(total / cold, width, 'green'),
    },
    {
      label: 'Cold each time',
      figure: dollars(cold, digits),
      bar: bar(1, width, 'dim'),
      note: `${(cold / total).toFixed(1)}× as much`,
    },
  ];
}

function kinds({ by_kind: byKind, total_usd: total }: Report, width: number): Bar[] {
  if (total === null) return [];
  const spent = Object.entries(byKind).flatMap(([kind, usd]) =>
    usd ? [[kind, usd] as const] : [],
  );
  const digits = digitsFor([total]);
  return spent
    .sort(([, a], [, b]) => b - a)
    .map(([kind, usd]) => ({
      label: KIND_LABELS.get(kind) ?? kind,
      figure: dollars(usd, digits),
      bar: bar(usd / total, width, 'cyan'),
      note: percent(usd / total),
    }));
}

function gauges(report: Report, width: number): Bar[] {
  const { cache, budget_usd: budget } = report;
  const limit = (label: string, share: number, note: Text): Bar => ({
    label,
    figure: percent(share),
    bar: gauge(share, width, share < NEARLY_SPENT ? 'cyan' : 'red'),
    note,
  });

  const bars: Bar[] = [];
  const judged = cache.hit + cache.partial + cache.miss;
  if (judged > 0) {
    bars.push({
      label: 'Cache hits',
      figure: percent(cache.hit / judged),
      bar: gauge(cache.hit / judged, width, cache.hit * 2 >= judged ? 'green' : 'yellow'),
      note: `${cache.hit} of ${plural(judged, 'fork')}`,
    });
  }
  if (budget !== null) {
    bars.push(
      limit(
        'Budget share',
        ((report.total_usd ?? 0) + report.running_usd) / budget,
        `of ${dollars(budget)}`,
      ),
    );
  }
  for (const { window, utilization, resets_at: resetsAt } of report.limit_windows) {
    if (utilization === null) continue;
    bars.push(
      limit(`Limit, ${spoken(window)}`, utilization, resetsAt && `resets ${relative(resetsAt)}`),
    );
  }
  return bars;
}

/** One table for all groups, so that their bars start in the same column. */
function addBars(page: Page, groups: Bar[][]): void {
  const rows = groups.filter((group) => group.length > 0).flatMap((group) => [null, ...group]);
  page.gap().table<Bar | null>(
    [
      { title: '', cell: (row) => row?.label },
      { title: '', cell: (row) => row?.figure, isFigure: true },
      { title: '', cell: (row) => row?.bar, drop: 1 },
      { title: '', cell: (row) => row?.note, minWidth: 12, drop: 2 },
    ],
    rows.slice(1),
  );
}

function addRows(page: Page, { rows, by }: Report): void {
  const digits = digitsFor(rows.map((row) => row.cost_usd));
  const tokens = (title: string, drop: number, amount: (row: CostRow) => number) =>
    ({ title, drop, isFigure: true, cell: (row: CostRow) => count(amount(row)) }) as const;
  const cost = ({ cost_usd: usd, estimated_usd: estimated }: CostRow) =>
    usd === null ? UNKNOWN : `${estimated > 0 ? '~' : ''}${dollars(usd, digits)}`;
  page.table<CostRow>(
    [
      {
        title: by.toUpperCase(),
        cell: (row) => row[by] ?? UNKNOWN,
        minWidth: Math.floor(page.width / 3),
      },
      { title: 'KIND', cell: ({ kind }) => kind, drop: 3 },
      {
        title: 'STATUS',
        cell: ({ status }) => v.is(StatusSchema, status) && statusText(status),
        drop: 2,
      },
      { title: 'JOBS', cell: ({ jobs }) => by !== 'job' && String(jobs), isFigure: true, drop: 2 },
      { title: 'CACHE', cell: (row) => verdicts(row, by === 'job'), drop: 1 },
      tokens('TOKENS IN', 4, promptTokens),
      {
        title: 'CACHED',
        cell: (row) => promptTokens(row) > 0 && percent(row.cache_read_tokens / promptTokens(row)),
        isFigure: true,
        drop: 6,
      },
      tokens('OUT', 5, (row) => row.output_tokens),
      { title: 'COST', cell: cost, isFigure: true },
    ],
    rows,
  );
}

function verdicts(row: CostRow, isOneJob: boolean): Text {
  const seen = (['hit', 'partial', 'miss'] as const).filter((verdict) => row[verdict] > 0);
  return joined(
    seen.map((verdict) =>
      toned(VERDICT_TONES[verdict], isOneJob ? verdict : `${row[verdict]} ${verdict}`),
    ),
    ', ',
  );
}

function caveats({ estimated_usd: estimated, unpriced_jobs: unpriced }: Report): string[] {
  return [
    estimated > 0 &&
      `${dollars(estimated)} of the total (~) is an estimate, metered from token counts.`,
    unpriced > 0 && `The total leaves out ${plural(unpriced, 'job')} of unknown cost.`,
  ].filter((caveat) => caveat !== false);
}
