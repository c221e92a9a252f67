// Asks again for what a fork was asked, from the briefs and settings in its jobs' folders.

import { readFileSync } from 'node:fs';
import type { Base } from '../../registry/bases.ts';
import { assertNotOpen } from '../../registry/open-sessions.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { mergeSettings } from '../../registry/settings.ts';
import { jobsOf, latestSpec, readSpec, type Spec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { packJobs } from '../packing/attachments.ts';
import { manifestFile, PACK_FILE, readManifest } from '../packing/pack.ts';
import { planContinue } from './continuation.ts';
import { type ForkRequest, forkSubmission } from './forks.ts';
import { assertNoBaseSchema, type Caller, type LaunchFlags, Planner } from './planner.ts';
import type { Submission } from './submit.ts';
import { planWorktrees } from './worktrees.ts';

export interface Redo {
  /** The job to repeat: a `fork`, or a `continue` of work that had ended `ok`. */
  asked: Spec;
  latest: Spec;
}

/** They override what was saved. */
export type RedoFlags = LaunchFlags & { answerSchema?: string };

export interface RedoPlan {
  submissions: Submission[];
  warnings: string[];
  /** Something has changed that the cache may depend on. */
  mayMissCache: boolean;
}

/** Work that ended `ok` is not paid for again because a later request failed. */
export function redoOf(run: Run, latest: Spec): Redo {
  assertNotOpen(run, latest.name);
  const specs = jobsOf(run, latest.name).flatMap((job) => readSpec(run, job) ?? []);
  const start = specs.findLastIndex(({ kind }) => kind === 'fork');
  const isOk = ({ job }: Spec) => readResult(run, job)?.status === 'ok';
  const isFollowUp = !isOk(latest) && specs.slice(start).some(isOk);
  const asked = isFollowUp ? specs.findLast(({ retry }) => retry === null) : specs[start];
  if (asked) return { asked, latest };
  throw new ForksError(
    'record_damaged',
    `The record of what ${latest.name} was asked to do is missing.`,
    'Restore it from a backup, or do the task under a new name.',
  );
}

/** Checks the forks of one base as their first launch did. It spends nothing. */
export async function planRedo(
  caller: Caller,
  base: Base,
  redos: Redo[],
  flags: RedoFlags,
): Promise<RedoPlan> {
  if (flags.answerSchema !== undefined) assertNoBaseSchema(base.profile);
  const restarts = redos.filter(({ asked }) => asked.kind === 'fork');
  const plans = [
    ...(restarts.length > 0 ? [await planRestarts(caller, base, restarts, flags)] : []),
    ...redos
      .filter(({ asked }) => asked.kind !== 'fork')
      .map((redo) => planFollowUp(caller, redo, flags)),
  ];
  return {
    submissions: plans.flatMap(({ submissions }) => submissions),
    warnings: plans.flatMap(({ warnings }) => warnings),
    mayMissCache: plans.some(({ mayMissCache }) => mayMissCache),
  };
}

async function planRestarts(
  caller: Caller,
  base: Base,
  redos: Redo[],
  flags: RedoFlags,
): Promise<RedoPlan> {
  const wasTrusted = redos.every(({ asked }) => asked.settings.trust_project);
  const inherited = wasTrusted ? { trust_project: true } : {};
  const planner = new Planner(caller, { ...base, source: base, inherited }, flags);
  const requests = redos.map((redo) => ({
    asked: redo.asked,
    ...requestOf(caller.run, redo, flags),
  }));
  for (const { images, saved } of requests) planner.settingsWith({}, images, saved);
  const needsWorktrees = planner.allSettings.some(({ worktree }) => worktree);
  const worktrees = needsWorktrees ? await planWorktrees(caller, base, planner.allSettings) : null;

  const submissions = requests.map(({ asked, ...request }) => {
    const { spec, brief } = forkSubmission(planner, worktrees, request);
    const { layer, files } = contextOf(caller.run, asked);
    return { spec: { ...spec, reads_base: layer }, brief, files };
  });
  const warnings = [...planner.warnings, ...(worktrees?.warnings ?? [])];
  return { submissions, warnings, mayMissCache: planner.mayMissCache };
}

function planFollowUp(caller: Caller, { asked, latest }: Redo, flags: RedoFlags): RedoPlan {
  // Given as a flag, a setup would run again in a worktree that has had it.
  const setup = flags.setup ?? (asked.runs_setup ? asked.settings.setup : undefined);
  const plan = planContinue(caller, latest, {
    brief: briefOf(caller.run, asked),
    flags: { ...flags, setup },
    saved: asked.settings,
    images: asked.images,
    catchUp: asked.catch_up,
    answerSchema: flags.answerSchema,
  });
  const { after, needs_ok, starts_from, with_results } = asked;
  const kept = { after, needs_ok, starts_from, with_results };
  const submissions = plan.submissions().map((job) => ({ ...job, spec: { ...job.spec, ...kept } }));
  return { submissions, warnings: plan.warnings, mayMissCache: false };
}

function requestOf(run: Run, { asked, latest }: Redo, flags: RedoFlags): ForkRequest {
  // A limit that a `continue` has put on the fork stays.
  const { sandbox, read_only, disallowed_tools } = latest.settings;
  const saved = mergeSettings(asked.settings, { sandbox, read_only, disallowed_tools });
  return {
    name: asked.name,
    prompt: briefOf(run, asked),
    after: asked.needs_ok ?? asked.after,
    images: asked.images,
    settings: {},
    saved,
    previous: latest,
    fields: asked.task,
    attemptOf: asked.attempt_of,
    withResults: asked.with_results,
    answerSchema: flags.answerSchema ?? asked.answer_schema,
  };
}

function briefOf(run: Run, { job }: Spec): string {
  return readFileSync(run.jobPath(job, 'brief.md'), 'utf8');
}

/**
 * What `--context` gave it. Once the base has been trained again, its layer lies on an outdated
 * head, so the layer's files go in with the brief.
 */
function contextOf(run: Run, asked: Spec) {
  const isLayerOutdated = (latestSpec(run, asked.base)?.created_at ?? '') > asked.created_at;
  const jobs = isLayerOutdated ? packJobs(run, asked) : [asked.job];
  const text = jobs.flatMap((job) => readIfPresent(run.jobPath(job, PACK_FILE)) ?? []).join('\n');
  const manifest = jobs.flatMap((job) => readManifest(run, job));
  return {
    layer: isLayerOutdated ? undefined : asked.reads_base,
    files: text === '' ? {} : { [PACK_FILE]: text, ...manifestFile(manifest) },
  };
}
