import type { Base } from '../../registry/bases.ts';
import type { CacheReport } from '../../registry/progress.ts';
import type { AgentFacts } from '../../registry/session.ts';
import type { Spec } from '../../registry/spec.ts';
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

/** For a training that did not find the user's session in the cache. Empty for any other job. */
export function adoptionWarnings({ kind, lineage }: Spec, { verdict }: CacheReport): string[] {
  if (kind !== 'train' || !lineage?.parent?.is_users) return [];
  if (verdict === null || verdict === 'hit') return [];
  return [
    "The session's cache was not read, so it has been written once more, for all forks. Unless " +
      'the launch named a cause, the session has been compacted or evicted, or has tools that a ' +
      "headless run lacks, such as an IDE's, a browser's or those of its own --mcp-config.",
  ];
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
