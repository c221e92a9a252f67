import { fill, h, keyedList, onChange, type View } from './dom.ts';
import { count } from './format.ts';
import { jobLink, statusBadge } from './parts.ts';

const FIRST_LINKS = 8;

export interface Remark {
  job: string;
  heading: string;
  /** The state whose colour the heading has. */
  state: string;
  reason: string;
}

type Group = Omit<Remark, 'job'> & { jobs: string[] };

/** Remarks on forks. Each is made once, with all the forks that it is true of, the most common first. */
export function forkGroups(): View<Remark[]> {
  const list = keyedList(h('ul', 'fork-groups'), keyOf, groupView);
  const update = onChange((remarks: Remark[]) => {
    const groups = new Map<string, Group>();
    for (const { job, ...remark } of remarks) {
      const group = groups.get(keyOf(remark)) ?? { ...remark, jobs: [] };
      group.jobs.push(job);
      groups.set(keyOf(remark), group);
    }
    const isGood = ({ state }: Group) => Number(state === 'ok');
    list.update(
      [...groups.values()].sort((a, b) => isGood(a) - isGood(b) || b.jobs.length - a.jobs.length),
    );
  });
  return { element: list.element, update };
}

/** Case, spacing and a full stop make no other reason. */
function keyOf({ heading, reason }: Omit<Remark, 'job'>): string {
  return `${heading}\n${reason.toLowerCase().replace(/\s+/g, ' ').trim().replace(/\.$/, '')}`;
}

function groupView({ heading, state, reason }: Group): View<Group> {
  const badge = h('span');
  const links = h('p', 'links');
  const draw = (jobs: string[], limit: number) => {
    const rest = jobs.length - limit;
    const more = rest > 0 && h('button', { type: 'button' }, `and ${count(rest)} more`);
    fill(
      badge,
      statusBadge(state, jobs.length > 1 ? `${heading} · ${count(jobs.length)}` : heading),
    );
    fill(links, ...jobs.slice(0, limit).map((job) => jobLink(job)), more);
    if (!more) return;
    more.addEventListener('click', () => {
      draw(jobs, jobs.length);
      links.querySelectorAll('a')[limit]?.focus();
    });
  };
  const update = onChange(({ jobs }: Group) => draw(jobs, FIRST_LINKS));
  return {
    element: h('li', {}, badge, h('div', {}, reason && h('p', 'prose', reason), links)),
    update,
  };
}
