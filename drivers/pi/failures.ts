// pi exits 0 when a request has failed, and says why in text alone.
import {
  type Ending,
  type FailureReason,
  failed,
  isOverloadStatus,
  withFault,
} from '../../registry/result.ts';

const REASONS: [FailureReason, RegExp][] = [
  [
    'auth',
    /No API key (found )?for|No models available|authentication_error|token refresh failed/i,
  ],
  ['usage_limit', /usage limit/i],
  ['prompt_too_long', /prompt is too long|context (window|size)|context_length_exceeded/i],
  ['model_refused', /model.{0,100} (not found|does not exist)|model_not_found|not_found_error/i],
  ['session_missing', /No session found matching/],
];

const STATUS = /^(?:[\w ]+\()?([45]\d\d)\b/;
const NO_CREDIT = /credit balance|out of credits|insufficient_quota|exceeded your current quota/i;
const OVERLOADED = /overloaded|rate.?limit|^Connection error|timed out|fetch failed/i;

/** @param otherwise The reason for a message that names no known cause. */
export function failureOf(message: string, otherwise: FailureReason): Ending {
  const status = Number(message.match(STATUS)?.[1]) || null;
  const named = REASONS.find(([, pattern]) => pattern.test(message))?.[0];
  const reason = status === 401 ? 'auth' : (named ?? otherwise);
  const ending = failed(reason, message.trim(), status);
  if (status === 402 || NO_CREDIT.test(message)) return withFault(ending, 'credit');
  const isOverloaded = isOverloadStatus(status) || OVERLOADED.test(message);
  return withFault(ending, reason === 'api_error' && isOverloaded ? 'overload' : undefined);
}

/** pi would go on, and report success for a job in which no command could run. */
export function sandboxFailure(output: string): Ending | null {
  const complaint = output.match(/^\s*\[forks: (the sandbox could not start.*)\]/)?.[1];
  return complaint ? failed('agent_error', `No command can run, since ${complaint}`) : null;
}

export function isDenial(output: string): boolean {
  return /^Denied by forks: |: (Read-only file system|Operation not permitted)$/m.test(output);
}
