import { fill, h, keyedList, setText, setVariables, type View } from './dom.ts';
import { count } from './format.ts';
import { jobRow, type ShownJob, secondsOf } from './job-row.ts';
import { axisOf, periodOf } from './period.ts';

const PAGE_SIZE = 100;
const SHORT_QUEUE = 10;

type Filter = (row: ShownJob) => boolean;

/** The success of upkeep is no result, so it has a filter of its own. */
const isWork: Filter = (row) => !row.is_upkeep || row.status !== 'ok';

const FILTERS: Record<string, Filter> = {
  All: isWork,
  Running: ({ status }) => status === 'running',
  Queued: ({ status }) => status === 'queued',
  OK: (row) => isWork(row) && row.status === 'ok',
  'Not OK': ({ is_failure }) => is_failure,
  Unmerged: ({ landing }) => landing === 'unmerged',
  Upkeep: ({ is_upkeep }) => is_upkeep,
};

/** The timeline, with its filters and search. */
export function jobsCard(readChanges: () => void): View<ShownJob[]> {
  let rows: ShownJob[] = [];
  const kept = new URLSearchParams(location.search);
  let chosen = Object.entries(FILTERS).find(([label]) => label === kept.get('show'))?.[1] ?? isWork;
  let limit = PAGE_SIZE;

  const list = keyedList(h('ol', 'rows'), ({ job }: ShownJob) => job, jobRow);
  const search = h('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search jobs' });
  search.value = kept.get('search') ?? '';
  const axis = h('span', 'axis');
  const empty = h('p', 'empty');
  const more = h('button', { type: 'button', class: 'more' });
  const read = h('button', { type: 'button', class: 'button' }, 'Read the changes (r)');
  const chips = Object.entries(FILTERS).map(([label, filter]) => {
    const total = h('span', 'count');
    const button = h('button', { type: 'button', class: 'chip' }, `${label} `, total);
    button.addEventListener('click', () => narrow(filter));
    return { button, total, filter };
  });

  function narrow(filter: Filter): void {
    chosen = filter;
    limit = PAGE_SIZE;
    // In the address, so that a reload keeps them.
    kept.set('show', Object.keys(FILTERS).find((label) => FILTERS[label] === filter) ?? '');
    kept.set('search', search.value);
    history.replaceState(history.state, '', `?${kept}${location.hash}`);
    draw();
  }

  function draw(): void {
    for (const { button, total, filter } of chips) {
      button.ariaPressed = String(filter === chosen);
      setText(total, count(rows.filter(filter).length));
    }
    const found = rows.filter(chosen).filter(matching(search.value));
    const shown = found.slice(0, limit);
    const period = periodOf(shown);
    list.update(shown);
    if (period)
      setVariables(list.element, { from: secondsOf(period.from), to: secondsOf(period.to) });
    fill(axis, ...(period ? axisOf(period) : []));
    setText(empty, rows.length === 0 ? 'No jobs yet.' : 'No job matches.');
    empty.hidden = found.length > 0;
    setText(more, `Show more (${count(found.length - shown.length)} left)`);
    more.hidden = found.length === shown.length;
  }

  search.addEventListener('input', () => narrow(chosen));
  more.addEventListener('click', () => {
    limit *= 2;
    draw();
  });
  read.addEventListener('click', readChanges);
  listenForKeys(list.element, search, read);

  const filters = h('div', 'chips', ...chips.map(({ button }) => button));
  const toolbar = h('div', 'toolbar', h('h2', {}, 'Jobs'), filters, search, read);
  return {
    element: h('section', 'card jobs', toolbar, columnHeads(axis), list.element, empty, more),
    update(latest) {
      rows = inOrder(latest);
      read.hidden = !rows.some(({ has_changes }) => has_changes);
      draw();
    },
  };
}

function columnHeads(axis: HTMLElement): HTMLElement {
  return h(
    'div',
    { class: 'row heads', 'aria-hidden': 'true' },
    h('span', {}, 'Job'),
    h('span', {}, 'Status'),
    h('span', 'gist', 'Latest'),
    axis,
    h('span', 'cache', 'Cache'),
    h('span', 'time', 'Time'),
    h('span', 'cost', 'Cost'),
  );
}

/** Running jobs, the queue, then results, newest first. A long queue would bury those: it goes last. */
function inOrder(rows: ShownJob[]): ShownJob[] {
  const running = rows.filter(({ status }) => status === 'running');
  const queued = rows.filter(({ status }) => status === 'queued');
  const finished = rows
    .filter(({ ended_at }) => ended_at !== null)
    .sort((a, b) => Date.parse(b.ended_at ?? '') - Date.parse(a.ended_at ?? ''));
  return queued.length > SHORT_QUEUE
    ? [...running, ...finished, ...queued]
    : [...running, ...queued, ...finished];
}

function matching(query: string): Filter {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  return ({ job, task, base, kind, state, reason, landing, verdict, gist }) =>
    terms.every((term) =>
      [job, task, base, kind, state, reason, landing, verdict, gist].some((text) =>
        text?.toLowerCase().includes(term),
      ),
    );
}

function listenForKeys(list: HTMLElement, search: HTMLElement, read: HTMLElement): void {
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
    if (target.closest('dialog') || (target === search && key !== 'ArrowDown')) return;
    if (key === 'r') return read.click();

    const row = list.contains(target) ? target.closest('li') : null;
    const below = (row ? row.nextElementSibling : list)?.querySelector('a');
    const above = row?.previousElementSibling?.querySelector('a');
    const destinations: Record<string, HTMLElement | null | undefined> = {
      '/': search,
      j: below,
      k: above,
      // Elsewhere the arrows scroll the page.
      ArrowDown: row || target === search ? below : null,
      ArrowUp: above,
    };
    const destination = destinations[key];
    if (!destination) return;
    event.preventDefault();
    destination.focus();
  });
}
