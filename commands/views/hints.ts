import type { Denial } from '../../registry/progress.ts';
import type { Reason, Result } from '../../registry/result.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { clip } from '../../system/text.ts';
import { quoteForShell } from '../core/open-run.ts';

const MAX_RULES = 3;
const MAX_RULES_TEXT = 400;

/** `{again}` becomes the command that goes on with the job. */
const HINTS: Record<Reason | 'timeout', string> = {
  spawn_failed: 'Check the agent with `forks where`, then {again}.',
  auth: 'Log in or correct the key, then run `forks resume` and {again}.',
  usage_limit: 'After the limit resets, {again}. With --retries that happens by itself.',
  api_error: 'When the API works again, {again}.',
  prompt_too_long: 'Train on less, or split the task.',
  model_refused: 'Train with a --model that exists and that your settings admit.',
  session_missing: "The agent's transcript is gone. Use `forks train {base} --retrain`.",
  no_result: 'See `forks logs {name}`, then {again}.',
  agent_error: 'See `forks logs {name}`, then {again}.',
  setup_failed:
    'Mend the cause, then {again}. If that took a commit, repeat the `fork` with --redo instead.',
  check_failed: 'Hand it the failure: {again}.',
  dependency_failed: 'Mend the job that it waited for, then {again}.',
  bad_output: 'Say what is wrong with the answer: {again}.',
  requested: 'To go on, {again}.',
  expired: 'To go on, {again}.',
  orphaned: 'Keep a `forks wait` running, or launch with --unattended. To go on, {again}.',
  stalled: 'To go on, {again}, with a higher --stall-after-s if the silence was expected.',
  budget: 'Raise --max-budget-usd, or `forks init --budget-usd`, then {again}.',
  timeout: 'To go on, {again}, with a higher --max-minutes.',
  supervisor_died: 'To go on, {again}.',
  rebooted: 'To go on, {again}.',
  record_damaged: 'Restore the record from a backup, or do the task under a new name.',
};

/** What to do about a job that did not end `ok`, or that was denied a tool. */
export function hintFor(result: Result): string | null {
  const { status, reason, name, kind, base, denials } = result;
  if (status === 'ok') return denialHint(denials);
  return HINTS[reason ?? 'timeout']
    .replace('{again}', goOn(kind, name))
    .replace('{name}', name)
    .replace('{base}', base ?? name);
}

function goOn(kind: Result['kind'], name: string): string {
  if (kind === 'train') return `use \`forks train ${name} --retrain\``;
  if (isUpkeep(kind)) return `use \`forks ping ${name} --force\``;
  return `use \`forks continue ${name} --prompt TEXT\``;
}

function denialHint(denials: Denial[]): string | null {
  const rules = [...new Set(denials.flatMap(({ rule }) => rule ?? []))];
  if (rules.length === 0) return null;
  const list = clip(rules.slice(0, MAX_RULES).join(), MAX_RULES_TEXT);
  return `Tool calls were denied. To allow them, add --allowed-tools ${quoteForShell(list)}.`;
}
