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
  /** The failed job that this one takes over from. */
  previous: Spec | null;
}

/** @param worktrees Null if no task wants one. */
export function forkSubmission(
  planner: Planner,
  worktrees: WorktreePlan | null,
  { name, prompt, after, images, settings: own, previous }: ForkRequest,
): Submission {
  const settings = planner.settingsWith(own, images);
  const fresh = settings.worktree ? worktrees?.worktreeOf(name) : undefined;
  // What a failed attempt has done is on its branch, so the next one goes on there.
  const kept = previous?.worktree;
  const worktree = kept ? { ...kept, from: (fresh ?? kept).from } : (fresh ?? null);
  const spec = { ...planner.common, ...dependenciesOn(after), name, settings, worktree, images };
  return { spec: { ...spec, kind: 'fork' }, brief: prompt };
}
