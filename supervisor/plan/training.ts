// Ways to train: afresh, on top of another session, or on what has changed.

import { driverNamed } from '../../drivers/catalog.ts';
import { holdsPin } from '../../drivers/core/pins.ts';
import { scrub } from '../../drivers/environment.ts';
import { binaryOf } from '../../drivers/installation.ts';
import type { Base, Provenance } from '../../registry/bases.ts';
import { NOT_TRAINED, readBase, writeBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { findUnfinished } from '../../registry/markers.ts';
import { assertHasTranscript } from '../../registry/old-output.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import { selectJob } from '../../registry/select.ts';
import type { Profile } from '../../registry/session.ts';
import type { Lineage, Spec } from '../../registry/spec.ts';
import { briefOf, readSpec } from '../../registry/spec.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { changeStamp } from '../../system/files.ts';
import { agentVersion } from '../bases/agent-program.ts';
import { fingerprint } from '../bases/drift.ts';
import { isSessionCold, warmthOf } from '../bases/warmth.ts';
import type { RebasePlan } from '../packing/rebase.ts';
import { assertSupported } from './checks.ts';
import type { Caller, LaunchFlags } from './planner.ts';
import { Planner } from './planner.ts';
import type { Submission } from './submit.ts';

/** What `init` saves for forks does not apply to training. */
const FOR_FORKS_ONLY = {
  remote: undefined,
  worktree: undefined,
  setup: undefined,
  check: undefined,
  may_change: undefined,
  review: undefined,
  retries: 0,
  sandbox: undefined,
  allow_host: undefined,
  read_only: undefined,
};

export interface Training {
  profile: Profile;
  /** Null goes on from the base's own head. */
  lineage: Lineage | null;
  /** The base whose cached prefix it reads. */
  source: Base | null;
  brief: string;
  /** The template of its prompt, where that is not the usual one. */
  template?: string;
  /** Further files of the job's folder, by name. */
  files?: Record<string, string>;
  /** The project's files that it is sent, whole or as a diff. */
  packed?: string[];
  /** Whether the session that it builds on is expected to be in the cache. */
  readsParent?: boolean;
  warnings?: string[];
  /** The commit that all of the base will have been read at. Absent, it is HEAD. */
  commit?: string | null;
  provenance(job: string): Provenance;
}

export interface TrainingRequest {
  name: string;
  flags: LaunchFlags;
  images: string[];
  keepWarmMinutes: number;
}

export function planTraining(caller: Caller, training: Training, request: TrainingRequest) {
  const { profile, lineage, source, brief, files, template, warnings = [] } = training;
  const { name, flags, images } = request;
  // A mode that `init` saved is for forks too.
  const fixed = { ...FOR_FORKS_ONLY, permission_mode: flags.permission_mode };
  const planner = new Planner(caller, { name, profile, source, fixed }, flags);
  const { billing, head_at_launch: head } = planner.common;
  const { commit = head } = training;
  const settings = planner.settingsWith({}, images);
  const submission: Submission = {
    spec: { ...planner.common, name, kind: 'train', lineage, settings, images },
    training: (job) => ({
      provenance: training.provenance(job),
      commit,
      template,
      keep_warm_minutes: request.keepWarmMinutes,
    }),
    brief,
    files,
  };
  const beforeStart = (run: LockedRun, [spec]: Spec[]) => {
    if (!spec?.training) return;
    const pending = { profile, billing, provenance: spec.training.provenance };
    const current = readBase(run, name);
    // A trained base keeps its head, and all that goes with it, until this training succeeds.
    if (current?.head) writeBase(run, { ...current, pending, expired: false });
    else writeBase(run, { name, ...pending, ...NOT_TRAINED });
  };
  return { submission, beforeStart, warnings: [...warnings, ...planner.warnings] };
}

export function withRecipe(training: Training, recipe: Partial<Provenance>): Training {
  return { ...training, provenance: (job) => ({ ...training.provenance(job), ...recipe }) };
}

/** The training with a pin at its end, or with none. */
export function pinnedTraining({ env }: Caller, training: Training, pin: boolean): Training {
  const profile = { ...training.profile, wants_pin: pin || undefined };
  const driver = driverNamed(profile.driver);
  assertSupported(driver, { pin });
  const { title, pinning } = driver;
  const obstacle = pinning?.obstacle({ env: scrub(env), cwd: profile.cwd });
  if (pin && obstacle) {
    throw new ForksError('unsupported', `${title} cannot do --pin: ${obstacle}`, 'Leave it out.');
  }
  if (!pin && holdsPin(profile)) {
    throw usageError('train', 'The session that this training builds on holds a pin, which stays.');
  }
  const lineage = training.lineage && { ...training.lineage, profile };
  return { ...withRecipe(training, { pin }), profile, lineage };
}

export function freshTraining(
  { env }: Caller,
  profile: Profile,
  recipe: Pick<Provenance, 'flags' | 'source' | 'session'>,
  brief: string,
): Training {
  const binary = binaryOf(profile, env);
  const circumstances = {
    fingerprint: fingerprint(profile, env),
    agent_version: agentVersion(binary, env),
    binary_stamp: changeStamp(binary),
  };
  return {
    profile,
    lineage: { profile, parent: null, resumes: null },
    source: null,
    brief,
    provenance: (job) => ({ ...circumstances, ...recipe, brief_job: job }),
  };
}

/** A layer is as stale as what it lies on, so it takes that commit. */
export function layeredTraining(caller: Caller, from: string, brief: string): Training {
  const { lineage, source } = lineageFrom(caller.run, from);
  const recipe = { source: from, flags: source.provenance.flags };
  const fresh = freshTraining(caller, lineage.profile, recipe, brief);
  const { profile, parent } = lineage;
  const isCold =
    parent.id === source.head?.id
      ? warmthOf(source, Date.now()) === 'cold'
      : isSessionCold(profile, parent, Date.now());
  return { ...fresh, lineage, source, commit: source.commit, readsParent: !isCold };
}

export function rebaseTraining(base: Base, plan: RebasePlan, brief: string): Training {
  return {
    profile: base.profile,
    lineage: null,
    source: base,
    brief,
    files: plan.files,
    packed: plan.concerning,
    readsParent: warmthOf(base, Date.now()) !== 'cold',
    warnings: plan.warnings,
    provenance: () => base.provenance,
  };
}

export function savedBrief(run: Run, base: Base): string {
  return briefOf(run, base.provenance.brief_job);
}

function lineageFrom(run: Run, source: string) {
  const selected = selectJob(run, source, 'whole');
  // The session of a reviewed fork is its author's.
  const cause = readSpec(run, selected)?.cause;
  const job = cause?.type === 'review' ? cause.of : selected;
  const result = findUnfinished(run, job) ? null : readResult(run, job);
  if (result) assertHasTranscript(run, result.name);
  const base = readBase(run, result?.base ?? source);
  const isBase = result?.kind === 'train';
  const profile = isBase ? base?.profile : readStart(run, job)?.lineage.profile;
  const parent = isBase ? base?.head : result?.findings.session;
  if (base && profile && parent) {
    return { lineage: { profile, parent, resumes: null }, source: base };
  }
  throw new ForksError(
    'not_ready',
    `${source} has no finished session to build on.`,
    `Use \`forks wait ${source}\`, and see that it ends ok.`,
  );
}
