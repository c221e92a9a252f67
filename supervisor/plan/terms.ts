// What a fork is told about how its work will be judged.

import { isSandboxed } from '../../drivers/catalog.ts';
import type { Fork } from '../../registry/fork.ts';
import type { Result } from '../../registry/result.ts';
import { readStart } from '../../registry/running.ts';
import type { Spec } from '../../registry/spec.ts';
import { readWork } from '../../registry/work.ts';
import { asData } from './other-results.ts';
import { filesOutOfScope, scopeOf } from './scope.ts';
import { renderTemplate } from './templates.ts';

export const WORKTREE_COMMANDS = [
  ...['mv', 'rm', 'mkdir', 'touch'],
  ...['git mv', 'git rm', 'git add', 'git commit', 'git restore'],
];
const SHELL_RULE = /^(?:Bash|PowerShell)(?:\((.*)\))?$/s;
const MAX_LISTED_FILES = 200;

export function describeTerms(fork: Fork): string {
  const { run, latest } = fork;
  const { check } = latest.settings;
  const scope = scopeOf(fork);
  const commands = allowedCommands(latest);
  // An agent that enforces a schema lets no other answer through.
  const isFormFixed = Boolean(readStart(run, latest.job)?.lineage.profile.json_schema);
  return [
    check !== undefined && renderTemplate(run, 'terms-check', { command: check }),
    commands.length > 0 && renderTemplate(run, 'terms-commands', { commands: commands.join(', ') }),
    scope && renderTemplate(run, 'terms-scope', { globs: JSON.stringify(scope) }),
    renderTemplate(run, isFormFixed ? 'giving-up-in-note' : 'giving-up'),
  ]
    .filter(Boolean)
    .join('\n');
}

/** Empty where there is no such list, as in a sandbox. */
function allowedCommands(spec: Spec): string[] {
  const { check, allowed_tools: rules, permission_mode: mode = 'dontAsk' } = spec.settings;
  if (isSandboxed(spec) || spec.settings.read_only || mode !== 'dontAsk') return [];
  const given = rules.flatMap((rule) => {
    const match = SHELL_RULE.exec(rule);
    return match ? (match[1] ?? '*') : [];
  });
  const commands = [check ?? [], given, spec.worktree ? WORKTREE_COMMANDS : []].flat();
  return commands.map((command) => `\`${command}\``);
}

/** Tells a fork why its work was turned down. Null if it was not. */
export function describeRejection(fork: Fork, result: Result): string | null {
  const { run, name, latest } = fork;
  const { reason, check, review } = result;
  if (reason === 'check_failed' && check) {
    return renderTemplate(run, 'retry-check', { command: check.command, output: check.output });
  }
  if (review?.approve === false) {
    const criteria = latest.settings.review ?? '';
    return renderTemplate(run, 'retry-veto', { criteria, reason: asData(review.reason) });
  }
  // A follow-up may have widened the scope.
  const files = reason === 'out_of_scope' ? filesOutOfScope(fork, result.files_changed) : [];
  if (files.length === 0) return null;
  return renderTemplate(run, 'retry-scope', {
    base: readWork(run, name)?.bases.at(-1) ?? '',
    files: asData(files.slice(0, MAX_LISTED_FILES)),
  });
}
