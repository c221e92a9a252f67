import type { JobRow } from '../protocol.ts';
import { now } from './clock.ts';
import { fill, h, onChange, setText, setVariables, type View } from './dom.ts';
import { runTime, usd, words } from './format.ts';
import { labelOf } from './labels.ts';
import { statusBadge } from './parts.ts';
import { launchedAt } from './period.ts';

export interface ShownJob extends JobRow {
  /** The status, or why an unfinished job is not getting on. */
  state: string;
  /** The fork's jobs, oldest first. Its cost is that of them all. */
  jobs: string[];
  /** It did not end `ok`, and no later job has mended that. */
  is_failure: boolean;
}

/** One line of the timeline. The style sheet places its bar, from its times and the list's. */
export function jobRow({ job }: ShownJob): View<ShownJob> {
  const link = h('a', { class: 'row', href: `#${job}` });
  const time = h('span', 'time');
  const draw = onChange((row: ShownJob) => {
    const cost = row.status === 'queued' ? '' : usd(row.cost_usd, row.cost_estimated);
    const isWork = row.kind === 'fork' || row.kind === 'continue';
    const tags = [
      row.reason ?? (isWork ? row.landing : row.kind),
      row.is_dropped && (row.reason !== null || row.landing !== 'dropped') && 'dropped',
      row.ended_at !== null && row.status !== 'ok' && !row.is_failure && 'mended',
      row.jobs.length > 1 && `${row.jobs.length} jobs`,
    ];
    fill(
      link,
      subjectOf(row),
      statusBadge(row.state),
      h(
        'span',
        'gist',
        ...tags.map((tag) => tag && h('span', 'tag', words(tag))),
        row.waits_for ?? row.gist,
      ),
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

/** A path says most at its end, so that is where a long one stays readable. */
function subjectOf({ job, task }: ShownJob): HTMLElement {
  if (task === null) return h('span', { class: 'job-name', title: job }, job);
  const look = /\/\S*$/.test(task) ? 'job-name path' : 'job-name';
  return h('span', { class: look, title: `${task} (${job})` }, h('bdi', {}, labelOf(job)));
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
