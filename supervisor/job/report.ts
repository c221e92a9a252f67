import { promptTokens } from '../../registry/progress.ts';
import type { Findings, Report } from '../../registry/result.ts';
import type { Session } from '../../registry/session.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { changeStamp } from '../../system/files.ts';
import type { Step } from '../../system/programs/step.ts';
import { plural } from '../../system/text.ts';
import { savedUsd } from '../bases/economics.ts';
import { systemTokensBound } from '../bases/verdict.ts';
import type { Job } from './job.ts';
import { unheardMessages } from './steer.ts';
import type { AgentStream } from './stream.ts';
import type { Tally } from './stream-state.ts';

/** A base that takes more of the context window than this leaves forks little room. */
const CROWDED_SHARE = 0.7;

/** What the agent's step shows about the job. */
export function agentReport(job: Job, step: Step, stream: AgentStream) {
  const { tally } = stream;
  const { run, spec, start } = job;
  tally.denyUnanswered();
  const progress = stream.progress();
  const session = sessionLeftBy(job, step, tally);
  const noteStamp = changeStamp(run.notePath(spec.name));

  const report: Omit<Report, 'survivors' | 'files_changed' | 'check'> = {
    ...progress,
    exit_code: step.exitCode(),
    signal: step.signal(),
    // The last words of an agent that was cut off are the best answer there is.
    answer: tally.result?.answer ?? tally.lastText,
    output: tally.result?.output ?? null,
    note: noteStamp !== null && noteStamp !== start.note_stamp ? run.notePath(spec.name) : null,
    warnings: [...step.record.warnings, ...warningsAbout(job, tally, session)],
    limit_resets_at: tally.blockedUntil,
  };
  const isSaving = !isUpkeep(spec.kind) && spec.kind !== 'train' && !start.lineage.resumes;
  const findings: Findings = {
    session,
    effort: tally.effort,
    facts: tally.facts,
    first_request_at: tally.firstResponse && step.record.started_at,
    saved_usd: isSaving ? savedUsd(progress, job.prices, tally.grantedTtlS) : 0,
    limit_windows: tally.limitWindows,
  };
  return { ...report, findings };
}

function sessionLeftBy({ start }: Job, step: Step, tally: Tally): Session | null {
  const { firstResponse, lastResponse, result } = tally;
  if (!firstResponse || !lastResponse) return null;
  const { parent } = start.lineage;
  return {
    id: tally.sessionId ?? start.session_id,
    tokens: promptTokens(lastResponse.usage),
    tail_tokens: lastResponse.usage.output_tokens,
    system_tokens: parent?.system_tokens ?? systemTokensBound(firstResponse.usage),
    total_usd: result?.sessionTotalUsd ?? null,
    granted_ttl_s: tally.grantedTtlS ?? parent?.granted_ttl_s ?? null,
    context_window: result?.contextWindow ?? parent?.context_window ?? null,
    requested_at: tally.lastRequestAt ?? step.record.started_at,
  };
}

function warningsAbout({ run, id, spec }: Job, tally: Tally, session: Session | null): string[] {
  const warnings: string[] = [];
  const share = session?.context_window ? session.tokens / session.context_window : 0;
  if (spec.kind === 'train' && share > CROWDED_SHARE) {
    warnings.push(
      `The base takes ${Math.round(share * 100)}% of the context window. Forks may compact at ` +
        'once, which loses both detail and the cache. Train on less.',
    );
  }
  if (tally.compactedAfterTurns !== null) {
    const when = tally.compactedAfterTurns <= 1 ? 'at once' : 'along the way';
    warnings.push(`The agent compacted its context ${when}, and went on from a summary.`);
  }
  const unheard = unheardMessages(run, id, tally).length;
  if (unheard > 0)
    warnings.push(
      `The job ended before the agent read ${plural(unheard, 'message')} from \`send\`.`,
    );
  return warnings;
}
