export const UNKNOWN = 'unknown';

const DAY_MS = 86_400_000;
const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function usd(amount: number | null, isEstimated = false): string {
  if (amount === null) return UNKNOWN;
  if (amount > 0 && amount < 0.005) return '<$0.01';
  return `${isEstimated ? '~' : ''}${dollars.format(amount)}`;
}

export function count(value: number): string {
  return value.toLocaleString('en');
}

export function tokens(value: number | null): string {
  return value === null ? UNKNOWN : compact.format(value);
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const padded = (value: number) => String(value % 60).padStart(2, '0');
  if (minutes === 0) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${padded(seconds)}s`;
  return `${Math.floor(minutes / 60)}h ${padded(minutes)}m`;
}

/** How long a job ran, or has run so far. Null if it never started. */
export function runTime(
  job: { started_at: string | null; ended_at: string | null },
  now: number,
): string | null {
  if (job.started_at === null) return null;
  return duration((job.ended_at ? Date.parse(job.ended_at) : now) - Date.parse(job.started_at));
}

/** A local time of day, with its date once that is in doubt. */
export function moment(time: number, now: number): string {
  const detail: Intl.DateTimeFormatOptions =
    now - time > DAY_MS / 2 ? { month: 'short', day: 'numeric' } : { second: '2-digit' };
  return new Date(time).toLocaleString('en', {
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    ...detail,
  });
}

/** `check_failed` as `check failed`. */
export function words(code: string): string {
  return code.replaceAll('_', ' ');
}

/** Spells out the characters that could hide or reorder what a person is about to allow. */
export function unmasked(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|\p{Cf}/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

/** A tool's input, a field to a line. */
export function toolInput(input: unknown): string {
  if (typeof input !== 'object' || input === null) return String(input ?? '');
  const fields = Object.entries(input).map(([name, value]): [string, string] => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  return fields
    .map(([name, text]) => `${name}: ${text.replace(/\n$/, '').replaceAll('\n', '\n  ')}`)
    .join('\n');
}
