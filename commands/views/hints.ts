import { FORBIDDEN_GIT } from '../../drivers/core/access.ts';
import type { Denial } from '../../registry/progress.ts';
import type { Reason, Result } from '../../registry/result.ts';
import type { Spec } from '../../registry/spec.ts';
import { isReview, isUpkeep } from '../../registry/spec.ts';
import { quoteForShell } from '../../system/shell-quote.ts';
import { clip } from '../../system/text.ts';

const MAX_RULES = 3;
const MAX_RULES_TEXT = 400;

const PORT_TAKEN = /EADDRINUSE|address already in use|port \S+ is already (in use|allocated)/i;
const PORT_HINT =
  'The check found its port taken, which is no fault of the work. Have it listen on $FORKS_PORT, ' +
  'or use `forks init --max-parallel-checks 1`. Then {again}, to check again.';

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
  save_failed: 'Its work is in its worktree. Mend the cause, then {again}, which commits it.',
  check_failed: 'Hand it the failure: {again}.',
  dependency_failed: 'Mend the job that it waited for, then {redo}.',
  bad_output: 'Say what is wrong with the answer: {again}.',
  blocked: 'Its work is kept. Give it what it lacks: {again}.',
  out_of_scope: 'Have it undo those changes, or allow them with a wider --may-change: {again}.',
  review_failed: 'Hand it the veto: {again}.',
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
export function hintFor(result: Result, spec: Spec | null = null): string | null {
  const { status, reason, name, kind, base } = result;
  if (status === 'ok') return spec && isReview(spec) ? null : denialHint(result, spec);
  if (spec && isReview(spec) && !result.review) {
    return `The work is done, but has no verdict. Use \`forks redo ${name}\`, which repeats only the review.`;
  }
  if (reason === 'check_failed' && PORT_TAKEN.test(result.check?.output ?? '')) {
    return PORT_HINT.replace('{again}', goOn(kind, name));
  }
  return HINTS[reason ?? 'timeout']
    .replace('{again}', goOn(kind, name))
    .replace('{redo}', spec?.cause ? `use \`forks redo ${name}\`` : goOn(kind, name))
    .replace('{name}', name)
    .replace('{base}', base ?? name);
}

function goOn(kind: Result['kind'], name: string): string {
  if (kind === 'train') return `use \`forks train ${name} --retrain\``;
  if (isUpkeep(kind)) return `use \`forks ping ${name} --force\``;
  return `use \`forks continue ${name} --prompt TEXT\``;
}

/** It never offers a rule that would take a job out of its worktree, its sandbox or read-only. */
function denialHint(result: Result, spec: Spec | null): string | null {
  const denials = result.denials.filter((denial) => !isForbiddenGit(denial));
  const { sandbox, read_only: isReadOnly } = spec?.settings ?? {};
  const checkout = spec?.worktree?.repo;
  const isCommand = ({ tool }: Denial) => tool === 'Bash' || tool === 'PowerShell';
  const isEdit = ({ rule }: Denial) => rule?.startsWith('Edit') ?? false;
  const namesCheckout = ({ input }: Denial) =>
    checkout !== undefined && JSON.stringify(input).includes(JSON.stringify(checkout).slice(1, -1));
  const isConfined = (denial: Denial) =>
    namesCheckout(denial) ||
    (isEdit(denial) && (checkout !== undefined || sandbox || isReadOnly)) ||
    (isCommand(denial) && (sandbox || isReadOnly));

  const rules = new Set(denials.flatMap((denial) => (!isConfined(denial) && denial.rule) || []));
  const list = quoteForShell(clip([...rules].slice(0, MAX_RULES).join(), MAX_RULES_TEXT));
  const advice = [
    denials.some(namesCheckout) &&
      !result.files_changed?.length &&
      'It reached for the main checkout: continue it, and tell it to use paths in its worktree.',
    denials.some(isCommand) &&
      !sandbox &&
      spec?.kind !== 'train' &&
      `To let it run any command, use \`forks continue ${result.name} --sandbox --prompt TEXT\`.`,
    rules.size > 0 && `To allow just these calls, add --allowed-tools ${list}.`,
  ].filter(Boolean);
  return advice.length > 0 ? ['Tool calls were denied.', ...advice].join(' ') : null;
}

/** No flag allows these. */
function isForbiddenGit({ rule }: Denial): boolean {
  return FORBIDDEN_GIT.some((verb) => rule?.includes(`(git ${verb}`));
}
