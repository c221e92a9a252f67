import { LONG_TTL_S } from '../../registry/prices.ts';
import { addUsage, NO_USAGE, type Usage } from '../../registry/progress.ts';
import { type Ending, failed } from '../../registry/result.ts';
import type { Driver } from '../core/driver.ts';
import type { Guess, ResultEvent } from '../core/events.ts';
import { endingOf } from './endings.ts';
import { ruleAllowing } from './permissions.ts';
import type { ModelUsage, ResultLine } from './stream-schema.ts';

export type ReadCall = Parameters<Driver['reader']>[0];

/** What the lines before a result have shown about its turn. */
export interface TurnSoFar {
  /** The code on a synthetic message. */
  errorCode: string | null;
  /** An ending that stands in place of a success. */
  overruled: Ending | null;
  /** The answer, where the model's last words are not that. */
  answer: string | null;
  /** The session's running total before this turn. */
  earlierTotalUsd: number | null;
}

export function resultEvent(line: ResultLine, call: ReadCall, turn: TurnSoFar): ResultEvent {
  const reported = endingOf(line, call.kind, turn.errorCode);
  const isOk = reported?.status === 'ok';
  const windows = Object.values(line.modelUsage ?? {}).flatMap((use) => use.contextWindow ?? []);
  return {
    type: 'result',
    ending: isOk ? (turn.overruled ?? missingOutput(line, call) ?? reported) : reported,
    answer: isOk ? (turn.answer ?? line.result ?? null) : null,
    output: line.structured_output ?? null,
    bill: billOf(line, turn.earlierTotalUsd),
    sessionTotalUsd: line.total_cost_usd ?? null,
    contextWindow: windows[0] ?? null,
    denials: (line.permission_denials ?? []).map((denial) => ({
      tool: denial.tool_name,
      input: denial.tool_input ?? null,
      rule: ruleAllowing(denial.tool_name, denial.tool_input),
    })),
  };
}

/** Claude Code asks once more for the structured answer, and then reports success without it. */
function missingOutput(line: ResultLine, { kind, profile }: ReadCall): Ending | null {
  const isWork = kind === 'fork' || kind === 'continue';
  if (!isWork || !profile.json_schema || line.structured_output !== undefined) return null;
  return failed('no_result', 'The answer is not the JSON that the schema asks for.');
}

/** `total_cost_usd` includes the base and earlier calls, so it is only the second choice. */
function billOf(line: ResultLine, earlierTotalUsd: number | null): ResultEvent['bill'] {
  if (line.model_usage_since_last_result) {
    const models = Object.entries(line.model_usage_since_last_result);
    if (models.some(([, use]) => use.costUSD === undefined)) return null;
    return {
      costUsd: models.reduce((sum, [, use]) => sum + (use.costUSD ?? 0), 0),
      usage: models.map(([, use]) => usageOf(use)).reduce(addUsage, NO_USAGE),
      guesses: models.filter(([, use]) => use.costBasis === 'unknown').map(guessOf),
    };
  }

  // A running total cannot be taken apart, so with a guess in it the meter knows better.
  if (Object.values(line.modelUsage ?? {}).some((use) => use.costBasis === 'unknown')) return null;
  const total = line.total_cost_usd;
  // After a SIGKILL the total can restart at 0, and then the difference means nothing.
  if (total === undefined || earlierTotalUsd === null || total < earlierTotalUsd) return null;
  return { costUsd: total - earlierTotalUsd, usage: null, guesses: [] };
}

function guessOf([model, use]: [string, ModelUsage]): Guess {
  const ttlS = use.cacheCreationEphemeral1hInputTokens ? LONG_TTL_S : null;
  return { model, usage: usageOf(use), ttlS, costUsd: use.costUSD ?? 0 };
}

function usageOf(use: ModelUsage): Usage {
  return {
    input_tokens: use.inputTokens ?? 0,
    cache_read_tokens: use.cacheReadInputTokens ?? 0,
    cache_write_tokens: use.cacheCreationInputTokens ?? 0,
    output_tokens: use.outputTokens ?? 0,
  };
}
