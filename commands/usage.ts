import * as v from 'valibot';
import { flag, text } from '../registry/fields.ts';
import {
  BUILT_IN_PRICES,
  LONG_TTL_S,
  readPrices,
  SHORT_TTL_S,
  writeRate,
} from '../registry/prices.ts';
import type { Run } from '../registry/run.ts';
import { readSettings } from '../registry/settings.ts';
import { liveUsd } from '../registry/spend.ts';
import { usageError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ByteBudget } from './core/size.ts';
import { bookedJobs, CostReportSchema, costReport, GROUPINGS } from './views/cost-report.ts';

const MORE_ROWS_THAN_FIT = 200;

const UNIT_MS: Record<string, number> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

const PriceRowSchema = v.object({
  model: v.string(),
  input: v.number(),
  cache_read: v.number(),
  cache_write: v.number(),
  cache_write_1h: v.number(),
  output: v.number(),
  source: v.picklist(['built_in', 'run']),
});

export const usage = defineCommand({
  name: 'usage',
  group: 'Collect',
  summary: 'Report what the run has cost, and what the cache has saved',
  effect: 'read',
  input: {
    by: v.optional(
      v.pipe(v.picklist(GROUPINGS), v.description('What a row stands for (default: job)')),
    ),
    since: v.optional(
      text('Only jobs that ended since a date or time in UTC, or an age such as 12h'),
    ),
    prices: v.optional(flag('Add the price table, in USD per million tokens')),
  },
  output: v.object({
    ...CostReportSchema.entries,
    by: v.picklist(GROUPINGS),
    /** What running jobs have spent so far. It is not in the total. */
    running_usd: v.number(),
    budget_usd: v.nullable(v.number()),
    prices: v.optional(v.array(PriceRowSchema)),
    omitted: v.optional(v.string()),
  }),
  examples: ['usage', 'usage --by day --since 7d', 'usage --format csv'],

  async run(input, context) {
    const since = input.since === undefined ? '' : parseSince(input.since, Date.now());
    const { run, full } = await openRun(input, context);
    const budgetUsd = readSettings(run).budget_usd ?? null;
    const by = input.by ?? 'job';
    const report = costReport(bookedSince(run, since), by, full ? undefined : MORE_ROWS_THAN_FIT);

    const budget = new ByteBudget(full);
    const prices = input.prices ? budget.take(priceRows(run)) : undefined;
    const rows = budget.take(report.rows.toReversed()).reverse();
    const cut = (by === 'job' ? report.jobs : report.rows.length) - rows.length;
    const omitted =
      cut > 0
        ? `${cut} earlier rows, which the totals include: add --full, or use --by.`
        : undefined;
    return {
      data: {
        ...report,
        rows,
        by,
        running_usd: liveUsd(run),
        budget_usd: budgetUsd,
        prices,
        omitted,
      },
    };
  },
});

function* bookedSince(run: Run, since: string) {
  for (const entry of bookedJobs(run)) {
    if (entry.ended_at >= since) yield entry;
  }
}

function parseSince(given: string, now: number): string {
  const [, amount, unit = ''] = given.match(/^(\d{1,5}(?:\.\d+)?)([smhdw])$/) ?? [];
  const [, day, time = '00:00', zone = 'Z'] =
    given.match(/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/) ??
    [];
  const at = amount
    ? now - Number(amount) * (UNIT_MS[unit] ?? 0)
    : Date.parse(`${day}T${time}${zone}`);
  // Date.parse would roll February 30 over into March.
  const isRealDay = !day || new Date(day).toJSON()?.startsWith(day);
  if (!Number.isNaN(at) && isRealDay) return new Date(at).toISOString();
  throw usageError(
    'usage',
    `--since cannot be "${given}": give 2026-01-31, 2026-01-31T09:00 or 12h.`,
  );
}

function priceRows(run: Run): v.InferOutput<typeof PriceRowSchema>[] {
  return [...readPrices(run)].map(([model, price]) => ({
    model,
    input: price.input,
    cache_read: price.cache_read,
    cache_write: writeRate(price, SHORT_TTL_S),
    cache_write_1h: writeRate(price, LONG_TTL_S),
    output: price.output,
    source: BUILT_IN_PRICES.get(model) === price ? 'built_in' : 'run',
  }));
}
