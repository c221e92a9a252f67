import type { GivenSettings } from '../../registry/settings.ts';
import type { Spec } from '../../registry/spec.ts';
import type { Planner } from './planner.ts';
import { dependenciesOn } from './planner.ts';
import type { Submission } from './submit.ts';
import type { WorktreePlan } from './worktrees.ts';

export interface ForkRequest {
  name: string;
  prompt: string;
  after: string[];
  images: string[];
  /** What the task itself sets. */
  settings: GivenSettings;
  /** The settings of the job that it repeats. */
  saved?: GivenSettings;
  /** The failed job that this one takes over from. */
  previous: Spec | null;
  fields?: Record<string, unknown>;
  attemptOf?: string;
  withResults?: string[];
  answerSchema?: string;
}

/** @param worktrees Null if no task wants one. */
export function forkSubmission(
  planner: Planner,
  worktrees: WorktreePlan | null,
  request: ForkRequest,
): Submission {
  const { name, after, images, saved, previous, withResults } = request;
  const keptSandbox = previous?.settings.sandbox ? { sandbox: true } : {};
  const settings = planner.settingsWith(request.settings, images, { ...saved, ...keptSandbox });
  const fresh = settings.worktree ? worktrees?.worktreeOf(name) : undefined;
  // What a failed attempt has done is on its branch, so the next one goes on there.
  const kept = previous?.worktree;
  const spec = {
    ...planner.common,
    ...dependenciesOn(after),
    after: [...new Set([...after, ...(withResults ?? [])])],
    name,
    settings,
    worktree: kept ? { ...kept, from: (fresh ?? kept).from } : (fresh ?? null),
    images,
    task: request.fields,
    attempt_of: request.attemptOf,
    with_results: withResults,
    answer_schema: request.answerSchema,
  };
  return { spec: { ...spec, kind: 'fork' }, brief: request.prompt };
}
