import type { Base } from '../../registry/bases.ts';
import type { AgentFacts } from '../../registry/session.ts';
import { clip } from '../../system/text.ts';

const MAX_DIFFERENCE = 200;

/** Says that a revival did not help, and what about the agent has changed since training. */
export function explainMiss(base: Base, job: string, now: AgentFacts | null): string {
  const { driver, model } = base.profile;
  const changes = base.facts && now ? differences(base.facts, now) : [];
  return [
    `${job} missed the cache although ${base.name} had just been revived`,
    `(${driver} ${now?.version ?? 'of unknown version'}, model ${model}).`,
    changes.length > 0
      ? `Changed since training: ${changes.join('; ')}.`
      : 'The agent reports no change since training, so the provider or a proxy may not be caching.',
    'Every further fork would pay for the whole base.',
  ].join(' ');
}

function differences(then: AgentFacts, now: AgentFacts): string[] {
  const changes = then.version === now.version ? [] : [`version ${then.version} to ${now.version}`];
  for (const field of ['tools', 'skills', 'plugins'] as const) {
    const added = now[field]
      .filter((name) => !then[field].includes(name))
      .map((name) => `+${name}`);
    const gone = then[field].filter((name) => !now[field].includes(name)).map((name) => `-${name}`);
    const changed = [...added, ...gone];
    if (changed.length > 0) changes.push(clip(`${field} ${changed.join(' ')}`, MAX_DIFFERENCE));
  }
  return changes;
}
