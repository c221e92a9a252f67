// The command that follows a merge.

import { contestOf } from '../../registry/attempts.ts';
import { flagName } from '../../registry/fields.ts';
import type { Run } from '../../registry/run.ts';
import { quoteForShell } from '../../system/shell-quote.ts';
import type { MergeOutcome } from '../../workspace/merge/outcome.ts';
import type { Allowances } from '../../workspace/sandbox.ts';

interface Given extends Allowances {
  names?: string[];
  into?: string;
  check?: string;
  setup?: string;
  max_minutes?: number;
  message?: string;
  squash?: boolean;
  batch?: boolean;
  resolve?: boolean;
  dry_run?: boolean;
  no_check?: boolean;
  apply?: boolean;
  rebuild?: boolean;
  onto?: string;
  union?: string[];
  unconfined_checks?: boolean;
}

/** @param outcomes The most pressing first. */
export function nextAfterMerge(run: Run, given: Given, outcomes: MergeOutcome[]): string | null {
  const refusals = outcomes
    .filter((outcome) => outcome.kind === 'left_out')
    .filter(({ reason }) => reason !== 'superseded' && reason !== 'dropped');
  const canBeResolved = !given.resolve && refusals.some(({ isResolvable }) => isResolvable);
  if (given.dry_run && outcomes.some(({ kind }) => kind === 'landed')) return sameMerge(given);
  const [first] = refusals;
  // Applied work has not landed until the user commits it.
  if (!first) return given.apply ? null : 'clean';
  if (first.reason === 'needs_working_tree')
    return sameMerge({ names: given.names, union: given.union, apply: true });
  if (first.reason === 'unfinished') return `wait ${first.name}`;
  if (canBeResolved) return `${sameMerge(given)} --resolve`;
  const undecided = refusals.find(({ reason }) => reason === 'undecided');
  const contest = undecided && contestOf(run, undecided.name);
  return contest === undefined ? `show ${first.name}` : `results '${contest}-*'`;
}

export function sameMerge(given: Given): string {
  const values = (
    ['into', 'check', 'setup', 'max_minutes', 'message', 'union', 'onto'] as const
  ).flatMap((key) =>
    given[key] === undefined ? [] : `${flagName(key)} ${quoteForShell(String(given[key]))}`,
  );
  const allowances = (['allow_read', 'allow_write', 'allow_host', 'pass_env'] as const).flatMap(
    (key) => (given[key] ?? []).map((value) => `${flagName(key)} ${quoteForShell(value)}`),
  );
  const switches = (
    ['squash', 'batch', 'no_check', 'apply', 'rebuild', 'unconfined_checks'] as const
  )
    .filter((key) => given[key])
    .map(flagName);
  const forks = given.names?.map(quoteForShell).join(' ') || '--all';
  return ['merge', forks, ...values, ...allowances, ...switches].join(' ');
}
