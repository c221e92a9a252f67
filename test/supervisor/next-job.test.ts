import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TermsSchema } from '../../registry/settings.ts';
import { inheritedTerms } from '../../supervisor/plan/next-job.ts';

const PATH_LISTS = ['allow_read', 'allow_write'];
const LISTS = ['allowed_tools', 'disallowed_tools', 'allow_host', 'pass_env', 'spare', 'copy'];
const OCCASIONS = ['follow_up', 'retry', 'resolve', 'redo'];
/** For each occasion in turn: whether the value of `init`, of a flag, or of neither is inherited. */
const EXPECTED = {
  'init init init init': [
    'sandbox',
    'read_only',
    'disallowed_tools',
    'worktree',
    'pool',
    'may_change',
    'review',
  ],
  'init init none init': ['remote'],
  'flag init flag flag': [
    ...['allowed_tools', 'allow_host', 'pass_env', 'spare', 'copy', 'permission_mode', 'ask'],
    ...[...PATH_LISTS, 'unconfined_checks'],
    ...['trust_project', 'setup', 'check', 'keep_generated', 'start'],
    ...['max_minutes', 'stall_after_s', 'orphan_after_s', 'max_budget_usd'],
  ],
  'flag flag flag flag': ['answer_schema'],
  'none init flag flag': ['retries'],
  'none init none flag': ['on_done', 'unattended'],
};

function sampleOf(name) {
  if (LISTS.includes(name) || name === 'may_change') return ['one'];
  if (PATH_LISTS.includes(name)) return ['/one'];
  return { boolean: true, number: 7, string: 'one' }[TermsSchema.entries[name].wrapped.type];
}

function sourceOf(name, occasion) {
  const value = { [name]: sampleOf(name) };
  const settings = name === 'answer_schema' ? {} : value;
  const inherits = (given) => {
    const { inherited } = inheritedTerms({ settings, given, worktree: {} }, occasion);
    return JSON.stringify(inherited[name]) === JSON.stringify(value[name]);
  };
  if (inherits({})) return 'init';
  return inherits(value) ? 'flag' : 'none';
}

test('what a later job inherits, for every setting and occasion', () => {
  const expected = Object.entries(EXPECTED).flatMap(([row, names]) =>
    names.map((name) => [name, row]),
  );
  const actual = Object.keys(TermsSchema.entries).map((name) => [
    name,
    OCCASIONS.map((occasion) => sourceOf(name, occasion)).join(' '),
  ]);
  assert.deepEqual(Object.fromEntries(actual), Object.fromEntries(expected));
});

test('a redo has the callback of the job that it repeats, and the latest deadline', () => {
  const task = { given: { on_done: 'notify', max_minutes: 5 } };
  const latest = { given: { max_minutes: 9 }, settings: {}, worktree: null };
  assert.deepEqual(inheritedTerms(latest, 'redo', task).given, {
    max_minutes: 9,
    on_done: 'notify',
  });
});
