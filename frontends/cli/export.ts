import * as v from 'valibot';
import { usage } from '../../commands/usage.ts';
import type { ExportFormat } from './core/flags.ts';
import { plainData } from './core/plain.ts';

type Cell = string | number | null | undefined;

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

const MONTH = '(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|march|april|june|july)';

/** Text that a spreadsheet would run as a formula, or turn into a number, a truth value or a date. */
const MISREAD = [
  /^\s*[=+\-@]|^\t/,
  /^[\d.]+(e-?\d+)?$/i,
  /^(true|false)$/i,
  /^\d{1,4}-\d{1,2}$|^\d{1,2}-\d{1,2}-\d{1,4}$/,
  new RegExp(`^${MONTH}-?\\d+$|^\\d+-?${MONTH}$`, 'i'),
];

/** The rows of a `usage` reply, or its prices if they were asked for. */
export function exportUsage(body: object, format: ExportFormat): string {
  const report = v.parse(usage.output, plainData(body));
  const columns = [
    report.by,
    ...(report.by === 'job' ? (['kind', 'status'] as const) : []),
    ...FIGURES,
  ];
  const table: Cell[][] = report.prices
    ? [Object.keys(report.prices[0] ?? {}), ...report.prices.map(Object.values)]
    : [columns, ...report.rows.map((row) => columns.map((column) => row[column]))];
  if (format === 'csv') return table.map((row) => row.map(csvCell).join(',')).join('\n');

  const [header = [], ...rows] = table.map((row) => row.map(markdownCell));
  const lines = [header, header.map(() => '---'), ...rows].map(
    (cells) => `| ${cells.join(' | ')} |`,
  );
  const amount = (usd: number | null) => (usd === null ? 'unknown' : `${usd.toFixed(4)} USD`);
  const total = `Total: ${amount(report.total_usd)}. Saved by the cache: ${amount(report.saved_usd)}.`;
  return [...lines, ...(report.prices ? [] : ['', total])].join('\n');
}

function csvCell(cell: Cell): string {
  if (typeof cell !== 'string') return plainNumber(cell);
  const text = MISREAD.some((pattern) => pattern.test(cell)) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function markdownCell(cell: Cell): string {
  if (typeof cell !== 'string') return plainNumber(cell);
  return cell.replace(/[\\|<>[\]*`&!~]|\b_|_\b/g, '\\$&').replace(/\p{Cc}+/gu, ' ');
}

function plainNumber(cell: number | null | undefined): string {
  return typeof cell === 'number' ? cell.toFixed(8).replace(/\.?0+$/, '') : '';
}
