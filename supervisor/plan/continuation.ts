import { readFileSync } from 'node:fs';
import { driverNamed } from '../../drivers/catalog.ts';
import { jobId } from '../../registry/names.ts';
import { type Result, readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart, type Start } from '../../registry/running.ts';
import type { Session } from '../../registry/session.ts';
import { countJobs, type Lineage, type Spec } from '../../registry/spec.ts';
import { frameTask } from './prompts.ts';

export interface Continuation {
  lineage: Lineage | null;
  prompt: string;
  /** The fork's session as its last request left it, or null if it begins anew from the base. */
  session: Session | null;
}

/**
 * How a fork goes on. If it ended before it had a session, there is nothing to resume: it is forked
 * again, and gets the briefs that the model never saw.
 */
export function continuationOf(run: Run, previous: Spec, brief: string): Continuation {
  const { name } = previous;
  const jobs = Array.from({ length: countJobs(run, name) }, (_, index) => jobId(name, index + 1));
  for (const job of jobs.toReversed()) {
    const result = readResult(run, job);
    const session = result?.findings.session;
    const start = session && readStart(run, job);
    if (!start || !isResumable(result, start, session)) continue;
    return {
      lineage: { ...start.lineage, resumes: { id: session.id, total_usd: session.total_usd } },
      prompt: frameTask(run, 'continue', previous, brief),
      session,
    };
  }
  const briefs = [...jobs.map((job) => readFileSync(run.jobPath(job, 'brief.md'), 'utf8')), brief];
  return {
    lineage: null,
    prompt: frameTask(run, 'fork', previous, [...new Set(briefs)].join('\n\n')),
    session: null,
  };
}

/** An agent that was killed early may not have saved anything yet. */
function isResumable(result: Result, start: Start, session: Session): boolean {
  const driver = driverNamed(start.lineage.profile.driver);
  return !result.cost_estimated || driver.findTranscript(start.agent_home, session.id) !== null;
}
