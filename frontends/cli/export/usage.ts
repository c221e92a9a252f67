import * as v from 'valibot';
import { usage } from '../../../commands/usage.ts';
import { roundUsd } from '../../../registry/prices.ts';
import type { ExportFormat } from '../core/flags.ts';
import { csvLine, markdownHeader, markdownLine } from './cells.ts';

const FIGURES = [
  'jobs',
  'cost_usd',
  'estimated_usd',
  'input_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'output_tokens',
  'hit',
  'partial',
  'miss',
] as const;

const PRICE_COLUMNS = [
  'model',
  'input',
  'cache_read',
  'cache_write',
  'cache_write_1h',
  'output',
  'source',
  'long_prompts',
  'service_tiers',
] as const;

/** The rows of a `usage` reply, or its prices if they were asked for. */
export function exportUsage(body: object, format: ExportFormat): string[] {
  const report = v.parse(usage.output, body);
  const isByJob = report.by === 'job';
  const columns = [
    ...(isByJob && report.runs ? (['run'] as const) : []),
    report.by,
    ...(isByJob ? (['kind', 'status'] as const) : []),
    ...FIGURES,
  ];
  const header = report.prices ? [...PRICE_COLUMNS] : columns;
  const rows = report.prices
    ? report.prices.map((price) => PRICE_COLUMNS.map((column) => priceCell(price[column])))
    : report.rows.map((row) => columns.map((column) => row[column]));
  if (format === 'csv') return [header, ...rows].map(csvLine);

  const amount = (usd: number | null) => (usd === null ? 'unknown' : `${usd.toFixed(4)} USD`);
  const total = `Total: ${amount(report.total_usd)}. Rereading the base: ${amount(report.reread_usd)}.`;
  const saved = `Saved by the cache: ${amount(report.saved_usd)}. ${report.saved_note}`;
  return [
    markdownHeader(header),
    ...rows.map(markdownLine),
    ...(report.prices ? [] : ['', `${total} ${saved}`]),
  ];
}

function priceCell(value: string | number | object = ''): string | number {
  if (typeof value === 'object') return JSON.stringify(value);
  return typeof value === 'number' ? roundUsd(value) : value;
}
