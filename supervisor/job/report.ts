import { promptTokens } from '../../registry/progress.ts';
import type { Findings, Report } from '../../registry/result.ts';
import type { Session } from '../../registry/session.ts';
import { isUpkeep } from '../../registry/spec.ts';
import { changeStamp } from '../../system/files.ts';
import type { Step } from '../../system/programs/step.ts';
import { clip, plural } from '../../system/text.ts';
import { savedUsd } from '../bases/economics.ts';
import { adoptionWarnings } from '../bases/explain-miss.ts';
import { systemTokensBound } from '../bases/verdict.ts';
import type { Job } from './job.ts';
import { unheardMessages } from './steer.ts';
import type { AgentStream } from './stream.ts';
import type { StreamState } from './stream-state.ts';

/** A base that takes more of the context window than this leaves forks little room. */
const CROWDED_SHARE = 0.7;
const MAX_MODEL_NAME = 200;

/** What the agent's step shows about the job. */
export function agentReport(job: Job, step: Step, stream: AgentStream) {
  const { state } = stream;
  const { run, spec, start } = job;
  state.denyUnanswered();
  const progress = stream.progress();
  const session = sessionLeftBy(job, step, state);
  const noteStamp = changeStamp(run.notePath(spec.name));

  const report: Omit<Report, 'survivors' | 'files_changed' | 'check' | 'review'> = {
    ...progress,
    exit_code: step.exitCode(),
    signal: step.signal(),
    // The last words of an agent that was cut off are the best answer there is.
    answer: state.result?.answer ?? state.lastText,
    output: state.result?.output ?? null,
    note: noteStamp !== null && noteStamp !== start.note_stamp ? run.notePath(spec.name) : null,
    warnings: [
      ...step.record.warnings,
      ...adoptionWarnings(spec, progress.cache),
      ...warningsAbout(job, state, session),
    ],
    limit_resets_at: state.blockedUntil,
  };
  const isSaving = !isUpkeep(spec.kind) && spec.kind !== 'train' && !start.lineage.resumes;
  const findings: Findings = {
    session,
    effort: state.effort,
    facts: state.facts,
    first_request_at: state.firstResponse && step.record.started_at,
    saved_usd: isSaving ? savedUsd(progress, job.prices, state) : 0,
    limit_windows: state.limitWindows,
  };
  return { ...report, findings };
}

function sessionLeftBy({ start }: Job, step: Step, state: StreamState): Session | null {
  const { firstResponse, lastResponse, result } = state;
  if (!lastResponse) return null;
  const { parent } = start.lineage;
  return {
    id: state.sessionId ?? start.session_id,
    tokens: promptTokens(lastResponse.usage),
    tail_tokens: lastResponse.usage.output_tokens,
    system_tokens:
      parent?.system_tokens ?? systemTokensBound((firstResponse ?? lastResponse).usage),
    total_usd: result?.sessionTotalUsd ?? null,
    granted_ttl_s: state.grantedTtlS ?? parent?.granted_ttl_s ?? null,
    service_tier: state.serviceTier,
    context_window: result?.contextWindow ?? parent?.context_window ?? null,
    requested_at: state.lastRequestAt ?? step.record.started_at,
  };
}

function warningsAbout(
  { run, id, spec }: Job,
  state: StreamState,
  session: Session | null,
): string[] {
  const warnings = [...state.warnings];
  if (state.fallback) {
    const lasting =
      spec.kind === 'train' ? " The base's forks will use it too, unless you train again." : '';
    warnings.push(
      `The agent fell back to ${state.fallback.model}, which has a cache of its own.${lasting}`,
    );
  }
  if (state.meter.guessedModel !== null) {
    warnings.push(
      `The cost is the agent's guess, and may be far off: add the price of ${clip(state.meter.guessedModel, MAX_MODEL_NAME)} to ${run.path('prices.json')}.`,
    );
  }
  if (state.cache.laterMisses > 0) {
    warnings.push(
      `${plural(state.cache.laterMisses, 'later request')} missed the cache and paid for the whole ` +
        'conversation. A long pause can cause that, or too many jobs at once on one base.',
    );
  }
  const share = session?.context_window ? session.tokens / session.context_window : 0;
  if (spec.kind === 'train' && share > CROWDED_SHARE) {
    warnings.push(
      `The base takes ${Math.round(share * 100)}% of the context window. Forks may compact at ` +
        'once, which loses both detail and the cache. Train on less.',
    );
  }
  if (state.compactedAfterTurns !== null) {
    const when = state.compactedAfterTurns <= 1 ? 'at once' : 'along the way';
    warnings.push(`The agent compacted its context ${when}, and went on from a summary.`);
  }
  const unheard = unheardMessages(run, id, state).length;
  if (unheard > 0)
    warnings.push(
      `The job ended before the agent read ${plural(unheard, 'message')} from \`send\`.`,
    );
  return warnings;
}
