import { addUsage, NO_USAGE } from '../../registry/progress.ts';
import { type Ending, failed, killed, OK } from '../../registry/result.ts';
import { isUpkeep, type Kind } from '../../registry/spec.ts';
import type { ResultEvent } from '../core/events.ts';
import { ruleAllowing } from './permissions.ts';
import type { ResultLine } from './stream-schema.ts';

/**
 * @param errorCode The code on the synthetic message before this result, if there was one.
 * @param earlierTotalUsd The session's running total before this turn.
 */
export function resultEvent(
  line: ResultLine,
  kind: Kind,
  errorCode: string | null,
  earlierTotalUsd: number | null,
): ResultEvent {
  const ending = endingOf(line, kind, errorCode);
  const windows = Object.values(line.modelUsage ?? {}).flatMap((use) => use.contextWindow ?? []);
  return {
    type: 'result',
    ending,
    answer: ending?.status === 'ok' ? (line.result ?? null) : null,
    output: line.structured_output ?? null,
    bill: billOf(line, earlierTotalUsd),
    sessionTotalUsd: line.total_cost_usd ?? null,
    contextWindow: windows[0] ?? null,
    denials: (line.permission_denials ?? []).map((denial) => ({
      tool: denial.tool_name,
      input: denial.tool_input ?? null,
      rule: ruleAllowing(denial.tool_name, denial.tool_input),
    })),
  };
}

function endingOf(line: ResultLine, kind: Kind, errorCode: string | null): Ending | null {
  // API errors come as a "success" with is_error set.
  if (line.subtype === 'success' && !line.is_error) return OK;
  // Upkeep needs only its first request. With a JSON Schema the answer would take a second.
  if (line.subtype === 'error_max_turns' && isUpkeep(kind)) return OK;
  if (line.terminal_reason?.startsWith('aborted')) return null;

  const message = line.result || line.errors?.join('; ') || line.subtype;
  if (line.subtype === 'error_max_budget_usd') return killed('budget', message);
  return failed(failureReason(line, errorCode, message), message, line.api_error_status ?? null);
}

function failureReason(line: ResultLine, errorCode: string | null, message: string) {
  const status = line.api_error_status;
  if (errorCode === 'authentication_failed' || status === 401) return 'auth';
  if (line.api_error === 'usage_limit_reached') return 'usage_limit';
  if (line.terminal_reason === 'prompt_too_long') return 'prompt_too_long';
  if (errorCode === 'model_not_found') return 'model_refused';
  if (message.startsWith('No conversation found')) return 'session_missing';
  if (line.subtype === 'success' || status !== undefined) return 'api_error';
  return 'agent_error';
}

/** `total_cost_usd` includes the base and earlier calls, so it is only the second choice. */
function billOf(line: ResultLine, earlierTotalUsd: number | null): ResultEvent['bill'] {
  if (line.model_usage_since_last_result) {
    const models = Object.values(line.model_usage_since_last_result);
    if (models.some((use) => use.costUSD === undefined)) return null;
    const usages = models.map((use) => ({
      input_tokens: use.inputTokens ?? 0,
      cache_read_tokens: use.cacheReadInputTokens ?? 0,
      cache_write_tokens: use.cacheCreationInputTokens ?? 0,
      output_tokens: use.outputTokens ?? 0,
    }));
    const costUsd = models.reduce((sum, use) => sum + (use.costUSD ?? 0), 0);
    return { costUsd, usage: usages.reduce(addUsage, NO_USAGE) };
  }

  const total = line.total_cost_usd;
  // After a SIGKILL the total can restart at 0, and then the difference means nothing.
  if (total === undefined || earlierTotalUsd === null || total < earlierTotalUsd) return null;
  return { costUsd: total - earlierTotalUsd, usage: null };
}
