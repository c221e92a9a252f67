// Any value as a cell, where text stays text: never a formula, markup or a control sequence.
import { plain } from '../core/plain.ts';

const MONTH = '(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|march|april|june|july)';

/** Text that a spreadsheet would run as a formula, or turn into a number, a truth value or a date. */
const MISREAD = [
  // The escapes are the same four signs at full width.
  /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^\t/,
  /^[\d.]+(e-?\d+)?$/i,
  /^(true|false)$/i,
  /^\d{1,4}-\d{1,2}$|^\d{1,2}-\d{1,2}-\d{1,4}$/,
  new RegExp(`^${MONTH}-?\\d+$|^\\d+-?${MONTH}$`, 'i'),
];

const MARKUP = /[\\|<>[\]*`&!~$]|\b_|_\b/g;
/** In a pull request these notify a person or close an issue, whether or not they are escaped. */
const REFERENCE = /(@(?=\w)|(?:#|\/(?:issues|pull|merge_requests)\/|\bGH-)(?=\d))/gi;
const ZERO_WIDTH_SPACE = '&#8203;';

const DECIMAL = new Intl.NumberFormat('en', { useGrouping: false, maximumSignificantDigits: 16 });

export function csvLine(cells: unknown[]): string {
  return cells.map(csvCell).join(',');
}

function csvCell(cell: unknown): string {
  if (typeof cell === 'number' || typeof cell === 'boolean') return textOf(cell);
  const given = textOf(cell);
  const text = MISREAD.some((pattern) => pattern.test(given)) ? `'${given}` : given;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function markdownHeader(titles: string[]): string {
  return `${markdownLine(titles)}\n${markdownLine(titles.map(() => '---'))}`;
}

export function markdownLine(cells: unknown[]): string {
  return `| ${cells.map(markdownText).join(' | ')} |`;
}

/** On one line. */
export function markdownText(value: unknown): string {
  return textOf(value)
    .replace(MARKUP, '\\$&')
    .replace(REFERENCE, `$1${ZERO_WIDTH_SPACE}`)
    .replace(/\p{Cc}+/gu, ' ');
}

/** Its paragraphs and lists stay, but it can have no heading and cannot leave the quotation. */
export function markdownQuote(text: string): string {
  const lines = plain(text).trim().split('\n').map(markdownText);
  const escaped = lines.map((line) => line.replace(/^( *)(#|[=-]+ *$)/, '$1\\$2'));
  return escaped.map((line) => `> ${line}`.trimEnd()).join('\n');
}

/** Unknown is empty. */
export function textOf(value: unknown): string {
  if (value === null || value === undefined) return '';
  if (typeof value === 'number') return DECIMAL.format(value);
  return plain(typeof value === 'string' ? value : JSON.stringify(value));
}
