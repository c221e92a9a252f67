import type { JobRow } from '../protocol.ts';
import { now } from './clock.ts';
import { fill, h, onChange, setText, setVariables, type View } from './dom.ts';
import { runTime, usd, words } from './format.ts';
import { statusBadge } from './parts.ts';
import { launchedAt } from './period.ts';

export interface ShownJob extends JobRow {
  /** The status, or why an unfinished job is not getting on. */
  state: string;
}

export function endedBadly({ status, ended_at }: JobRow): boolean {
  return ended_at !== null && status !== 'ok';
}

/** One line of the timeline. The style sheet places its bar, from its times and the list's. */
export function jobRow({ job }: ShownJob): View<ShownJob> {
  const link = h('a', { class: 'row', href: `#${job}` });
  const time = h('span', 'time');
  const draw = onChange((row: ShownJob) => {
    const cost = row.status === 'queued' ? '' : usd(row.cost_usd, row.cost_estimated);
    const label = row.reason ?? (row.kind === 'fork' ? null : row.kind);
    fill(
      link,
      h('span', { class: 'job-name', title: job }, job),
      statusBadge(row.state),
      h('span', 'gist', label && h('span', 'tag', words(label)), row.gist),
      track(row),
      h('span', { class: 'cache', 'data-state': row.verdict ?? '' }, row.verdict),
      time,
      h('span', 'cost', cost),
    );
  });
  return {
    element: h('li', {}, link),
    update(row) {
      draw(row);
      setText(time, runTime(row, now()) ?? '');
    },
  };
}

function track(row: ShownJob): HTMLElement {
  const { started_at: started, ended_at: ended } = row;
  const element = h(
    'span',
    { class: 'track', 'data-state': row.state },
    h('span', 'waited'),
    started !== null && h('span', 'ran'),
  );
  setVariables(element, { launched: secondsOf(launchedAt(row)) });
  if (started) setVariables(element, { started: secondsOf(Date.parse(started)) });
  if (ended) setVariables(element, { ended: secondsOf(Date.parse(ended)) });
  return element;
}

/** Counted from the loading of the page, since a browser may keep few digits of a CSS number. */
export function secondsOf(time: number): number {
  return (time - performance.timeOrigin) / 1000;
}
