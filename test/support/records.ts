// Just enough of each record for the pure decisions.
import { UNTOUCHED } from '../../registry/bases.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');

export function ago(seconds) {
  return new Date(NOW - seconds * 1000).toISOString();
}

/** A base that a fork has just hit. */
export function aBase(warmth = {}, changes = {}) {
  return {
    name: 'api',
    profile: { driver: 'claude', ttl_s: 3600, model: 'claude-sonnet-5-6' },
    head: { id: 'head', tokens: 100_000, tail_tokens: 10, granted_ttl_s: 3600 },
    warmth: { ...UNTOUCHED, touched_at: ago(5), hit_at: ago(5), ...warmth },
    keep_warm: null,
    expired: false,
    ...changes,
  };
}

export function aSpec(name, changes = {}) {
  return {
    ...{ job: `${name}.1`, name, kind: 'fork', base: 'api', driver: 'claude', created_at: ago(60) },
    ...{
      settings: {},
      lineage: null,
      cause: null,
      after: [],
      parents: changes.after ?? [],
      ...changes,
    },
  };
}

export function anEntry(name, changes = {}, stage = 'queued') {
  return { job: `${name}.1`, stage, owner: 'us', isOwned: true, spec: aSpec(name, changes) };
}
