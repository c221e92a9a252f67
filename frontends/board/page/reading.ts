// Going through the forks' changes, one panel after another.
import { h, setText } from './dom.ts';
import { count } from './format.ts';
import type { ShownJob } from './job-row.ts';

/** In the order of their launch, which a `continue` or a drop leaves as it is. */
export function changesInOrder(rows: ShownJob[]): ShownJob[] {
  const keyOf = ({ created_at, name }: ShownJob) => `${created_at} ${name}`;
  return rows
    .filter(({ has_changes }) => has_changes)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** Where a job's fork is among the changes, and the way to its neighbours. */
export function stepper(job: string, goTo: (job: string) => void) {
  let neighbours: { previous?: ShownJob; next?: ShownJob } = {};
  const place = h('span', 'muted');
  const step = (way: keyof typeof neighbours) => () => {
    const neighbour = neighbours[way];
    if (neighbour) goTo(neighbour.job);
  };
  const keys = { k: step('previous'), j: step('next') };
  const previous = stepButton('↑', 'Previous change (k)', keys.k);
  const next = stepButton('↓', 'Next change (j)', keys.j);
  const element = h('div', { class: 'stepper', hidden: '' }, place, previous, next);
  return {
    element,
    keys,
    update(changes: ShownJob[]) {
      const index = changes.findIndex(({ jobs }) => jobs.includes(job));
      neighbours = index === -1 ? {} : { previous: changes[index - 1], next: changes[index + 1] };
      element.hidden = index === -1;
      setText(place, `${count(index + 1)} of ${count(changes.length)}`);
      previous.disabled = !neighbours.previous;
      next.disabled = !neighbours.next;
    },
  };
}

function stepButton(sign: string, label: string, go: () => void): HTMLButtonElement {
  const attributes = { type: 'button', class: 'button', title: label, 'aria-label': label };
  const button = h('button', attributes, sign);
  button.addEventListener('click', go);
  return button;
}
