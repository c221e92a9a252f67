import * as v from 'valibot';
import { flag, text } from '../registry/fields.ts';
import { ledgerTotals } from '../registry/ledger.ts';
import {
  BUILT_IN_PRICES,
  LONG_TTL_S,
  type Rates,
  readPrices,
  roundUsd,
  SHORT_TTL_S,
  writeRate,
} from '../registry/prices.ts';
import type { Run } from '../registry/run.ts';
import { readSettings } from '../registry/settings.ts';
import { liveUsd } from '../registry/spend.ts';
import { usageError } from '../system/errors.ts';
import { visitOtherRuns } from './control/everywhere.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { ByteBudget } from './core/size.ts';
import { bookedJobs, CostReportSchema, costReport, GROUPINGS } from './views/cost-report.ts';

const MORE_ROWS_THAN_FIT = 200;

const SAVED_NOTE =
  'The saving is against sessions that each wrote the whole base to the cache, less pings and ' +
  'revivals. Fresh sessions that read only what they need could cost less than those.';

const UNIT_MS: Record<string, number> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

const RATE_FIELDS = {
  input: v.number(),
  cache_read: v.number(),
  cache_write: v.number(),
  cache_write_1h: v.number(),
  output: v.number(),
};

const PriceRowSchema = v.object({
  model: v.string(),
  ...RATE_FIELDS,
  /** The rates of a request whose prompt has more than `above_tokens`. */
  long_prompts: v.optional(v.array(v.object({ above_tokens: v.number(), ...RATE_FIELDS }))),
  /** What each service tier multiplies the rates by. */
  service_tiers: v.optional(v.record(v.string(), v.number())),
  source: v.picklist(['built_in', 'run']),
});

export const usage = defineCommand({
  name: 'usage',
  group: 'Collect',
  summary: 'Report what the run has cost, and what the cache has saved',
  effect: 'read',
  input: {
    by: v.optional(
      v.pipe(
        v.picklist(GROUPINGS),
        v.description('What a row stands for (default: job, or run with --everywhere)'),
      ),
    ),
    since: v.optional(
      text('Only jobs that ended since a date or time in UTC, or an age such as 12h'),
    ),
    everywhere: v.optional(flag('Total all of your runs')),
    prices: v.optional(flag('Add the price table, in USD per million tokens')),
  },
  output: v.object({
    ...CostReportSchema.entries,
    /** What `saved_usd` is compared with. */
    saved_note: v.string(),
    by: v.picklist(GROUPINGS),
    /** With `--everywhere`: how many runs the totals cover. */
    runs: v.optional(v.number()),
    /** What running jobs have spent so far. It is not in the total. */
    running_usd: v.number(),
    budget_usd: v.nullable(v.number()),
    prices: v.optional(v.array(PriceRowSchema)),
    omitted: v.optional(v.string()),
    warnings: v.optional(v.array(v.string())),
  }),
  examples: ['usage', 'usage --by day --since 7d', 'usage --everywhere', 'usage --format csv'],

  async run(input, context) {
    const since = input.since === undefined ? '' : parseSince(input.since, Date.now());
    const opened = await openRun(input, context);
    const { run, full } = opened;
    const { everywhere = false, by = everywhere ? 'run' : 'job' } = input;
    const others = everywhere ? await otherRuns(opened) : { runs: [], warnings: [] };
    const runs = [...others.runs, ...(run.exists() ? [run] : [])];
    const booked = bookedSince(runs, since, everywhere || by === 'run');
    const report = costReport(booked, by, full ? undefined : MORE_ROWS_THAN_FIT);

    const budget = new ByteBudget(full);
    const warnings = budget.take(others.warnings);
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
        saved_note: SAVED_NOTE,
        rows,
        by,
        runs: everywhere ? runs.length : undefined,
        running_usd: roundUsd(runs.reduce((sum, each) => sum + liveUsd(each), 0)),
        budget_usd: everywhere ? null : (readSettings(run).budget_usd ?? null),
        prices,
        omitted,
        warnings: warnings.length > 0 ? warnings : undefined,
      },
    };
  },
});

async function otherRuns(here: OpenRun) {
  const readable = ({ run }: OpenRun) => {
    // A ledger that cannot be read must fail here, where it spoils no other run's figures.
    ledgerTotals(run);
    return run;
  };
  const { found, problems } = await visitOtherRuns(here, readable, (run) => run.exists());
  return {
    runs: found.sort((a, b) => a.dir.localeCompare(b.dir)),
    warnings: problems.map(({ message }) => `A run is left out. ${message}`),
  };
}

function* bookedSince(runs: Run[], since: string, namesItsRun: boolean) {
  for (const run of runs) {
    for (const entry of bookedJobs(run)) {
      if (entry.ended_at >= since) yield namesItsRun ? { ...entry, run: run.dir } : entry;
    }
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
    ...allRates(price),
    long_prompts: price.long_prompts?.map((long) => ({ ...long, ...allRates(long) })),
    service_tiers: price.service_tiers,
    source: BUILT_IN_PRICES.get(model) === price ? 'built_in' : 'run',
  }));
}

function allRates(rates: Rates) {
  return {
    input: rates.input,
    cache_read: rates.cache_read,
    cache_write: writeRate(rates, SHORT_TTL_S),
    cache_write_1h: writeRate(rates, LONG_TTL_S),
    output: rates.output,
  };
}
