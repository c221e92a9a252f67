import type { ResultEvent } from '../../drivers/core/events.ts';
import { type Ending, failed, lost, withFault } from '../../registry/result.ts';
import { describeExit } from '../../system/programs/exit.ts';

const COULD_NOT_RUN = [126, 127];

/** All that is known once an agent has gone. */
export interface AgentEvidence {
  result: Pick<ResultEvent, 'ending'> | null;
  fatal: Ending | null;
  turns: number;
  stop: Ending | null;
  exitCode: number | null;
  signal: string | null;
  stderr: string;
  /** Set if the agent had already gone when we took the job over. */
  unwatched: 'supervisor_died' | 'rebooted' | null;
}

export function agentEnding(evidence: AgentEvidence): Ending {
  const { result, fatal, turns, stop } = evidence;
  if (fatal?.reason === 'model_refused') return fatal;
  // A job that finished before it could be stopped keeps its own status.
  if (result?.ending?.status === 'ok' && turns === 0) {
    return failed('no_result', 'The agent reported success, but the model never ran.');
  }
  return result?.ending ?? stop ?? fatal ?? endingWithoutResult(evidence);
}

function endingWithoutResult({ exitCode, signal, stderr, unwatched }: AgentEvidence): Ending {
  const how = describeExit(exitCode, signal);
  const quote = stderr ? ` It said: ${stderr}` : '';
  if (unwatched === 'rebooted') return lost(unwatched, 'The machine restarted while the job ran.');
  if (unwatched) {
    return lost(unwatched, `The supervisor died, and the agent ${how} with no result.${quote}`);
  }
  if (exitCode !== null && COULD_NOT_RUN.includes(exitCode)) {
    const ending = failed('spawn_failed', `The agent could not be started.${quote}`);
    return withFault(ending, 'missing_program');
  }
  const reason = exitCode && !signal ? 'agent_error' : 'no_result';
  return failed(reason, `The agent ${how} with no result.${quote}`);
}
