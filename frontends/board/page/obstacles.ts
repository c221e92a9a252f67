import type { CampaignView, JobRow } from '../protocol.ts';
import { h, type View } from './dom.ts';
import { forkGroups, type Remark } from './fork-groups.ts';

/** The forks that go no further until a person decides, each with its reason. */
export function obstaclesOf(rows: JobRow[], campaign: CampaignView | null): Remark[] {
  const replaced = new Set(campaign?.replaced);
  const stuck = new Map(
    campaign?.stuck.map(({ fork, reason }) => [fork, { kind: 'no progress', reason }]),
  );
  return rows.flatMap((row) => {
    const { job, name, landing } = row;
    const obstacle = row.obstacle ?? (row.ended_at === null ? null : stuck.get(name));
    const isDecided =
      row.is_dropped ||
      replaced.has(name) ||
      landing === 'superseded' ||
      landing === 'discarded' ||
      (landing === 'merged' && row.obstacle !== null);
    if (!obstacle || isDecided) return [];
    return { job, heading: obstacle.kind, state: 'held', reason: obstacle.reason };
  });
}

export function obstaclesCard(): View<Remark[]> {
  const groups = forkGroups();
  const title = 'Needs a person';
  const element = h(
    'section',
    { class: 'card', 'aria-label': title },
    h('h2', {}, title),
    groups.element,
  );
  return {
    element,
    update(obstacles) {
      element.hidden = obstacles.length === 0;
      groups.update(obstacles);
    },
  };
}
