import { type Text, type Tone, toned, widthOf } from './spans.ts';

export const UNKNOWN = 'unknown';

const TIME_UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** Small sums get the digits that tell them from nothing. */
export function dollars(usd: number, digits = digitsFor([usd])): string {
  const least = 10 ** -digits;
  if (usd > 0 && usd < least / 2) return `<$${least.toFixed(digits)}`;
  const figure = Math.abs(usd).toFixed(digits);
  return `${usd < 0 ? '-' : ''}$${figure.replace(/\d(?=(\d{3})+\.)/g, '$&,')}`;
}

/** One number of decimals for a whole column, so that its points line up. */
export function digitsFor(sums: (number | null | undefined)[]): number {
  return sums.some((usd) => usd && Math.abs(usd) < 0.1) ? 4 : 2;
}

/** Such as 950, 31.4k and 1.2M. */
export function count(amount: number): string {
  if (amount < 1000) return String(amount);
  const [size, suffix] = amount < 999_500 ? [1e3, 'k'] : [1e6, 'M'];
  return `${(amount / size).toFixed(amount / size < 99.95 ? 1 : 0)}${suffix}`;
}

/** Such as "45 s" and "1 h 5 min". */
export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const index = TIME_UNITS.findIndex(([, size]) => whole >= size);
  let rest = whole;
  const parts = TIME_UNITS.slice(index, index + 2).flatMap(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    return amount > 0 ? `${amount} ${unit}` : [];
  });
  return parts.join(' ') || '0 s';
}

export function secondsUntil(time: string): number {
  return (Date.parse(time) - Date.now()) / 1000;
}

/** Such as "in 20 min" and "3 h ago". */
export function relative(time: string): string {
  const seconds = secondsUntil(time);
  const size = Math.abs(seconds);
  const span = duration(size < 60 ? size : Math.round(size / 60) * 60);
  return seconds > 0 ? `in ${span}` : `${span} ago`;
}

/** It is 0% or 100% only if that is exact. */
export function percent(share: number): string {
  if (share > 0 && share < 0.005) return '<1%';
  return `${share < 1 ? Math.min(99, Math.round(share * 100)) : Math.round(share * 100)}%`;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 10);
}

/** Anything above nothing shows. */
export function bar(share: number, width: number, tone: Tone): Text {
  const cells = share > 0 ? Math.max(1, Math.round(Math.min(1, share) * width)) : 0;
  return toned(tone, '━'.repeat(cells));
}

/** A bar on a track that stands for the whole. */
export function gauge(share: number, width: number, tone: Tone): Text {
  const filled = bar(share, width, tone);
  return [filled, toned('dim', '─'.repeat(width - widthOf(filled)))];
}
