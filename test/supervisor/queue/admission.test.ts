import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { planQueue } from '../../../supervisor/queue/admission.ts';
import { aBase, ago, anEntry, NOW } from '../../support/records.ts';

const [a, b, c] = ['a', 'b', 'c'].map((name) => anEntry(name));
const training = anEntry('api', { kind: 'train' }, 'running');
const auth = { kind: 'auth', driver: 'claude', since: ago(1) };
const tried = { ...auth, first_job: 'first.1' };
const probedByA = aBase({ hit_at: ago(40), probe: { job: 'a.1', started_at: ago(1) } });
const byKey = { path: 'api_key' };
const fullWindow = { ...auth, kind: 'usage_window', billing_path: 'subscription', resets_at: null };

const CASES = {
  'after a hold, one job goes first': [{ entries: [a, b], endedHolds: [auth] }, ['start a']],
  'the others wait while it runs': [
    { entries: [a, anEntry('first', {}, 'running')], endedHolds: [tried] },
    [],
  ],
  'another goes first if it ended with no response': [
    { entries: [a, b], endedHolds: [tried] },
    ['start a'],
  ],
  "another agent's jobs do not wait for it": [
    { entries: [a, b], endedHolds: [{ ...auth, driver: 'codex' }] },
    ['start a', 'start b'],
  ],
  'jobs start in order, up to the cap': [{ entries: [a, b, c] }, ['start a', 'start b']],
  'a remote job has a cap of its own': [
    { entries: [a, anEntry('r', { settings: { remote: true } })], freeSlots: 0 },
    ['start r'],
  ],
  'upkeep needs no slot': [
    { entries: [anEntry('api', { kind: 'ping' })], freeSlots: 0 },
    ['start api'],
  ],
  'a job without a live owner stays': [{ entries: [{ ...a, isOwned: false }, b] }, ['start b']],
  'a hold stops its driver': [{ entries: [a], holds: [auth] }, []],
  'forks wait for a training': [{ entries: [training, a] }, []],
  'a failed training ends its forks': [
    { entries: [a], bases: [aBase({}, { head: null })] },
    ['end a dependency_failed'],
  ],
  'an expired base ends its forks': [
    { entries: [a], bases: [aBase({}, { expired: true })] },
    ['end a expired'],
  ],
  'a cold base is revived once': [
    { entries: [a, b], bases: [aBase({ touched_at: null })] },
    ['revive api'],
  ],
  'an unproven base gets one probe': [
    { entries: [a], bases: [aBase({ hit_at: null })] },
    ['probe a'],
  ],
  'the others wait for the verdict of a probe': [
    { entries: [anEntry('a', {}, 'running'), b], bases: [probedByA] },
    [],
  ],
  'a probe that was put back in the queue goes first again': [
    { entries: [a, b], bases: [probedByA] },
    ['probe a'],
  ],
  'a base that waiting jobs need is pinged': [
    { entries: [a], freeSlots: 0, bases: [aBase({ touched_at: ago(3000) })] },
    ['ping api'],
  ],
  "a subscription's full window stops no ping that a key pays for": [
    {
      entries: [anEntry('a', { billing: byKey })],
      freeSlots: 0,
      bases: [aBase({ touched_at: ago(3000) }, { billing: byKey })],
      holds: [fullWindow],
    },
    ['ping api'],
  ],
  'a retry waits out its back-off': [
    { entries: [anEntry('a', { cause: { type: 'retry', not_before: ago(-1) } })] },
    [],
  ],
  'a job waits for what it comes after': [
    { entries: [a, anEntry('b', { after: ['a'] })] },
    ['start a'],
  ],
  'a failed parent ends it': [
    { entries: [anEntry('b', { after: ['bad'] })] },
    ['end b dependency_failed'],
  ],
  'a parent that need not be ok does not': [
    { entries: [anEntry('b', { after: ['bad'], parents: [] })] },
    ['start b'],
  ],
};

function describe({ type, entry, base, kind, ending, isProbe }) {
  if (type === 'upkeep') return `${kind} ${base.name}`;
  return [isProbe ? 'probe' : type, entry.spec.name, ending?.reason].filter(Boolean).join(' ');
}

for (const [name, [state, expected]] of Object.entries(CASES)) {
  test(name, () => {
    const actions = planQueue({
      ...{ now: NOW, bases: [aBase()], holds: [], endedHolds: [], prices: BUILT_IN_PRICES },
      ...{ freeSlots: 2, freeRemoteSlots: 1, hasSucceeded: (fork) => fork !== 'bad', ...state },
    });
    assert.deepEqual(actions.map(describe), expected);
  });
}
