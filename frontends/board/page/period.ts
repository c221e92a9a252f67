import type { JobRow } from '../protocol.ts';
import { now } from './clock.ts';
import { h } from './dom.ts';
import { moment } from './format.ts';

const SHORTEST_MS = 1000;

export interface Period {
  from: number;
  to: number;
}

/** From the first job's launch to the last one's end, or to now. Null without any job. */
export function periodOf(rows: JobRow[]): Period | null {
  let from = Number.POSITIVE_INFINITY;
  let to = Number.NEGATIVE_INFINITY;
  for (const row of rows) {
    from = Math.min(from, launchedAt(row));
    to = Math.max(to, row.ended_at === null ? now() : Date.parse(row.ended_at));
  }
  return rows.length === 0 ? null : { from, to: Math.max(to, from + SHORTEST_MS) };
}

/** A job with a damaged spec has only its later times. */
export function launchedAt({ created_at, started_at, ended_at }: JobRow): number {
  const time = created_at ?? started_at ?? ended_at;
  return time === null ? now() : Date.parse(time);
}

export function axisOf({ from, to }: Period): HTMLElement[] {
  return [from, to].map((time) => h('span', {}, moment(time, now())));
}
