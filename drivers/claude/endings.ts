// What each of Claude Code's errors and terminal reasons means for a job. A test holds these tables
// to the lists in the Agent SDK's types.
import {
  type Ending,
  type FailureReason,
  failed,
  isOverloadStatus,
  killed,
  OK,
  type SharedFault,
  withFault,
} from '../../registry/result.ts';
import { isUpkeep, type Kind } from '../../registry/spec.ts';
import type { ResultLine } from './stream-schema.ts';

interface Cause {
  reason: FailureReason;
  fault?: SharedFault;
}

/** By the code on the message that Claude Code writes in place of the model's. */
export const API_ERRORS: ReadonlyMap<string, Cause> = new Map([
  ['authentication_failed', { reason: 'auth' }],
  ['oauth_org_not_allowed', { reason: 'auth' }],
  ['verification_required', { reason: 'auth' }],
  ['cloud_credential_error', { reason: 'auth' }],
  ['billing_error', { reason: 'api_error', fault: 'credit' }],
  ['account_on_hold', { reason: 'api_error', fault: 'credit' }],
  ['rate_limit', { reason: 'api_error', fault: 'overload' }],
  ['overloaded', { reason: 'api_error', fault: 'overload' }],
  ['server_error', { reason: 'api_error', fault: 'overload' }],
  ['model_not_found', { reason: 'model_refused' }],
  ['invalid_request', { reason: 'api_error' }],
  ['max_output_tokens', { reason: 'api_error' }],
  ['unknown', { reason: 'api_error' }],
]);

/** `cut_off` is an end from outside, which says nothing about the work. */
export const TERMINAL_REASONS: ReadonlyMap<string, FailureReason | 'done' | 'cut_off' | 'budget'> =
  new Map([
    ['completed', 'done'],
    // A Stop hook runs only once the answer has been given.
    ['stop_hook_prevented', 'done'],
    ['aborted_streaming', 'cut_off'],
    ['aborted_tools', 'cut_off'],
    ['budget_exhausted', 'budget'],
    ['five_hour_line_reached', 'usage_limit'],
    ['prompt_too_long', 'prompt_too_long'],
    ['blocking_limit', 'prompt_too_long'],
    ['rapid_refill_breaker', 'prompt_too_long'],
    ['api_error', 'api_error'],
    ['model_error', 'api_error'],
    ['image_error', 'api_error'],
    ['hook_stopped', 'no_result'],
    ['tool_deferred', 'no_result'],
    ['background_requested', 'no_result'],
    ['conversation_ended', 'no_result'],
    ['max_turns', 'agent_error'],
    ['malformed_tool_use_exhausted', 'agent_error'],
    ['structured_output_retry_exhausted', 'agent_error'],
    ['tool_deferred_unavailable', 'agent_error'],
    ['turn_setup_failed', 'agent_error'],
  ]);

/** @param errorCode The code on the synthetic message before this result, if there was one. */
export function endingOf(line: ResultLine, kind: Kind, errorCode: string | null): Ending | null {
  // Older versions, and a slash command, give no terminal reason.
  const { terminal_reason: terminal = 'completed' } = line;
  const meaning = TERMINAL_REASONS.get(terminal) ?? 'agent_error';
  // API errors come as a "success" with is_error set.
  const claimsSuccess = line.subtype === 'success' && !line.is_error;
  if (claimsSuccess && meaning === 'done') return OK;
  // Upkeep needs only its first request. With a JSON Schema the answer would take a second.
  if (line.subtype === 'error_max_turns' && isUpkeep(kind)) return OK;
  if (meaning === 'cut_off') return null;

  const message = claimsSuccess
    ? `Claude Code stopped before the work was done: ${terminal}.`
    : line.result || line.errors?.join('; ') || line.subtype;
  if (meaning === 'budget' || line.subtype === 'error_max_budget_usd') {
    return killed('budget', message);
  }
  const { reason, fault } = causeOf(line, errorCode, meaning === 'done' ? null : meaning, message);
  return withFault(failed(reason, message, line.api_error_status ?? null), fault);
}

function causeOf(
  line: ResultLine,
  errorCode: string | null,
  terminal: FailureReason | null,
  message: string,
): Cause {
  const status = line.api_error_status ?? null;
  if (status === 401) return { reason: 'auth' };
  if (line.api_error === 'usage_limit_reached') return { reason: 'usage_limit' };
  if (terminal === 'prompt_too_long' || terminal === 'usage_limit') return { reason: terminal };
  if (message.startsWith('No conversation found')) return { reason: 'session_missing' };
  // A gateway says so by its status alone.
  if (status === 402) return { reason: 'api_error', fault: 'credit' };
  const named = API_ERRORS.get(errorCode ?? '');
  if (named && (named.fault || named.reason !== 'api_error')) return named;
  if (isOverloadStatus(status)) return { reason: 'api_error', fault: 'overload' };
  if (status !== null || (line.subtype === 'success' && line.is_error)) {
    return { reason: 'api_error' };
  }
  return { reason: terminal ?? 'agent_error' };
}
