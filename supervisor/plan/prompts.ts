import { readFileSync } from 'node:fs';
import { existingFork } from '../../registry/fork.ts';
import { isRebase } from '../../registry/history.ts';
import { presentWorktree } from '../../registry/pool.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { briefOf, isRemote, isRetry, isUpkeep, type Spec } from '../../registry/spec.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent, replaceDurably } from '../../system/files.ts';
import { staleNote } from '../packing/stale.ts';
import { describeForReview, describeResults } from './other-results.ts';
import { reviewedResult } from './review.ts';
import { readOverridable, renderTemplate } from './templates.ts';
import { describeRejection, describeTerms } from './terms.ts';

/** What a job's agent is told. It is rendered when first needed, and then kept. */
export function promptOf(run: Run, spec: Spec, env = process.env): string {
  const path = run.jobPath(spec.job, 'prompt.md');
  const kept = readIfPresent(path);
  if (kept !== null) return kept;
  const prompt = renderPrompt(run, spec, env);
  replaceDurably(path, prompt);
  return prompt;
}

function renderPrompt(run: Run, spec: Spec, env: NodeJS.ProcessEnv): string {
  const { job, name, kind, lineage } = spec;
  if (isUpkeep(kind)) {
    // With the same text twice, a ping would read the last ping's entry and not refresh the base's.
    const render = (from: Run | null) => renderTemplate(from, 'upkeep', { job });
    // An override that was spoilt since the launch must not hold up the base's forks.
    return orNull(() => render(run)) ?? render(null);
  }
  const brief = briefOf(run, job);
  if (kind === 'train') {
    if (isRebase(spec)) {
      return renderTemplate(run, 'rebase', {
        changes: readFileSync(run.jobPath(job, 'changes.md'), 'utf8'),
        brief,
      });
    }
    const preamble = readOverridable(run, 'preamble.md');
    return renderTemplate(run, spec.training?.template ?? 'train', { preamble, brief });
  }
  if (spec.cause?.type === 'review') {
    return renderTemplate(run, 'review', {
      brief: spec.settings.review ?? brief,
      folder: readStart(run, job)?.cwd ?? '',
      work: describeForReview(run, reviewedResult(run, spec.cause), env),
    });
  }
  // A fork that ended before it had a session gets the briefs that the model never saw.
  const fork = existingFork(run, name);
  const briefs = kind === 'continue' && !lineage ? fork.briefs() : [brief];
  const frame = renderTemplate(run, lineage ? 'continue' : 'fork', {
    brief: briefs.join('\n\n'),
    workspace: describeWorkspace(run, spec),
    name,
    note: run.notePath(name),
  });
  const { answerSchema: schema } = fork;
  const results = !(lineage && isRetry(spec)) && describeResults(fork, env);
  // The brief of a retry, or of a job that resolves, says this already.
  const isAsked = spec.cause?.type === 'task' || spec.cause?.type === 'follow_up';
  const previous = isAsked ? fork.previousResult() : null;
  return [
    frame,
    previous && describeRejection(fork, previous),
    !lineage && staleNote(run, spec, env),
    results && renderTemplate(run, 'with-results', { results }),
    schema && renderTemplate(run, 'answer-schema', { schema }),
    describeTerms(fork),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeWorkspace(run: Run, spec: Spec): string {
  const { worktree, settings } = spec;
  const inWorktree = isRemote(spec) ? 'in-remote-worktree' : 'in-worktree';
  const folder = worktree && presentWorktree(run, spec.name, worktree).path;
  const folders = { folder: folder ?? '', checkout: worktree?.repo ?? '' };
  return [
    renderTemplate(run, worktree ? inWorktree : 'in-checkout', folders),
    settings.sandbox && renderTemplate(run, 'in-sandbox'),
    settings.read_only && renderTemplate(run, 'read-only'),
  ]
    .filter(Boolean)
    .join(' ');
}
