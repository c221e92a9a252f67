// Codex reports a failure as text alone.
import {
  type Ending,
  type FailureReason,
  failed,
  isOverloadStatus,
  type SharedFault,
  withFault,
} from '../../registry/result.ts';

const REASONS: [FailureReason, RegExp][] = [
  ['auth', /status:? 401|^Missing environment variable|(log|sign) in again|not logged in/i],
  ['usage_limit', /hit your usage limit|^Quota exceeded|out of credits/i],
  ['prompt_too_long', /context window|context_length_exceeded|exceeds the maximum length/i],
  ['model_refused', /model.{0,100} (does not exist|is not supported)|model_not_found/i],
  ['session_missing', /no rollout found|missing source rollout/i],
];

const NO_CREDIT = /^Quota exceeded|out of credits|insufficient_quota|status:? 402/i;
const OVERLOADED =
  /high demand|at capacity|overloaded|rate limit exceeded|^Connection failed|^stream disconnected/i;

const NO_SANDBOX =
  "Codex's sandbox cannot start here, so no command can run. Allow user namespaces or, in a " +
  'container that is itself the sandbox, pass --permission-mode danger-full-access.';

/** @param otherwise The reason for a message that names no known cause. */
export function failureOf(message: string, otherwise: FailureReason): Ending {
  const reason = REASONS.find(([, pattern]) => pattern.test(message))?.[0] ?? otherwise;
  const status = Number(message.match(/status:? (\d{3})\b/)?.[1]) || null;
  // A provider's address can hold a key in its query.
  const detail = message.replace(/(url: [^\s?]*)\?[^\s,)]*/g, '$1').trim();
  return withFault(failed(reason, detail, status), faultOf(message, reason, status));
}

function faultOf(
  message: string,
  reason: FailureReason,
  status: number | null,
): SharedFault | undefined {
  if (NO_CREDIT.test(message)) return 'credit';
  const isOverloaded = isOverloadStatus(status) || OVERLOADED.test(message);
  return reason === 'api_error' && isOverloaded ? 'overload' : undefined;
}

/** Codex would go on, and report success for a job in which every command failed. */
export function sandboxFailure(commandOutput: string): Ending | null {
  const complaint = commandOutput.match(/^bwrap: .*(namespace|uid map|RTM_NEWADDR).*/)?.[0];
  return complaint ? failed('agent_error', `${NO_SANDBOX} It said: ${complaint}`) : null;
}

export function isSandboxDenial(toolOutput: string): boolean {
  return /: (Read-only file system|Operation not permitted)(\n|\\n|$)|^patch rejected: /m.test(
    toolOutput,
  );
}
