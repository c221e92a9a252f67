import { changesView } from './changes.ts';
import { fill, h, keyedList, onChange, type View } from './dom.ts';
import { usd } from './format.ts';
import type { ShownJob } from './job-row.ts';
import { jobLink, statusBadge } from './parts.ts';

type Group = [name: string, attempts: ShownJob[]];

/** The rivals of each `--attempts` task, side by side. */
export function attemptsCard(): View<ShownJob[]> {
  const list = keyedList(h('div', 'groups'), ([name]: Group) => name, groupView);
  const element = h(
    'section',
    { class: 'card', 'aria-label': 'Attempts' },
    h('h2', {}, 'Attempts'),
    list.element,
  );
  return {
    element,
    update(rows) {
      const rivals = rows.filter((row) => row.attempt_of !== null);
      const groups = new Map<string, ShownJob[]>();
      for (const row of rivals.sort((a, b) =>
        a.name.localeCompare(b.name, 'en', { numeric: true }),
      )) {
        const name = row.attempt_of ?? '';
        groups.set(name, [...(groups.get(name) ?? []), row]);
      }
      element.hidden = groups.size === 0;
      list.update([...groups]);
    },
  };
}

/** Diffs take git commands, so a group loads them only while it is open. */
function groupView([name, [first]]: Group): View<Group> {
  const columns = keyedList(h('ul', 'attempts'), ({ job }: ShownJob) => job, attemptView);
  const element = h('details', {}, h('summary', {}, first?.task ?? name), columns.element);
  let attempts: ShownJob[] = [];
  const draw = () => element.open && columns.update(attempts);
  element.addEventListener('toggle', draw);
  return {
    element,
    update([, latest]) {
      attempts = latest;
      draw();
    },
  };
}

function attemptView({ job }: ShownJob): View<ShownJob> {
  const facts = h('div');
  const changes = changesView(job);
  const loadOnce = onChange((hasEnded: boolean) => hasEnded && changes.reload());
  const update = onChange((row: ShownJob) => {
    const check = row.check_ok !== null && `check ${row.check_ok ? 'passed' : 'failed'}`;
    const summary = [check, usd(row.cost_usd, row.cost_estimated), row.landing];
    fill(
      facts,
      h('div', 'spread', jobLink(job), statusBadge(row.state)),
      h('p', {}, summary.filter(Boolean).join(' · ')),
      h('p', 'muted', row.waits_for ?? row.gist),
    );
    loadOnce(row.landing !== null);
  });
  return { element: h('li', {}, facts, changes.element), update };
}
