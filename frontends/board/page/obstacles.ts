import type { CampaignView, JobRow } from '../protocol.ts';
import { h, setText, type View } from './dom.ts';
import { forkGroups, type Remark } from './fork-groups.ts';
import { count } from './format.ts';

/** The forks that go no further until a person decides, each with its reason. */
export function obstaclesOf(rows: JobRow[], campaign: CampaignView | null): Remark[] {
  const replaced = new Set(campaign?.replaced);
  const stuck = new Map(
    campaign?.stuck.map(({ fork, reason }) => [fork, { kind: 'no progress', reason }]),
  );
  return rows.flatMap((row) => {
    const { job, name, landing } = row;
    const obstacle = row.obstacle ?? (row.ended_at === null ? null : stuck.get(name));
    // A blocked follow-up of work that has landed is `merged` too, and still waits for an answer.
    const isOverruled = landing === 'merged' && row.obstacle !== null && row.reason !== 'blocked';
    const isDecided =
      row.is_dropped ||
      replaced.has(name) ||
      landing === 'superseded' ||
      landing === 'discarded' ||
      isOverruled;
    if (!obstacle || isDecided) return [];
    return { job, heading: obstacle.kind, state: 'held', reason: obstacle.reason };
  });
}

export function obstaclesCard(): View<Remark[]> {
  const groups = forkGroups();
  const title = 'Needs a person';
  const heading = h('h2');
  const element = h('section', { class: 'card', 'aria-label': title }, heading, groups.element);
  return {
    element,
    update(obstacles) {
      element.hidden = obstacles.length === 0;
      setText(heading, `${title}: ${count(obstacles.length)}`);
      groups.update(obstacles);
    },
  };
}
