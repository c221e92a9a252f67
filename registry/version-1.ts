// All that is known of format version 1, which releases 0.1 and 0.2 wrote. Its records are lifted
// when they are read. Until a run is upgraded they are lowered again when they are written, since
// an earlier release may still be at work in it.

import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { createOnce, listFolder, readIfPresent, touch } from '../system/files.ts';
import { createRecord, parseJson, writeRecord } from '../system/records.ts';
import { projectOfBare } from './checkout.ts';
import type { LandingRecord } from './landing.ts';
import { jobId, nameOf } from './names.ts';
import type { Run } from './run.ts';
import type { Spec } from './spec.ts';
import type { Work } from './work.ts';

/** Earlier releases take a folder without it for no run of theirs, so upgrading renames it. */
export const INDEX_1 = 'index';
/** Begins the environment's hash in a supervisor's sign. Earlier releases' hashes are bare. */
export const SIGN_PREFIX = 'v2-';

const Names = v.array(v.string());
const Fields = v.record(v.string(), v.unknown());

const Spec1 = v.looseObject({
  job: v.string(),
  name: v.string(),
  kind: v.string(),
  settings: v.looseObject({ retries: v.optional(v.number(), 0) }),
  retry: v.nullable(v.object({ of: v.string(), attempt: v.number(), not_before: v.string() })),
  worktree: v.nullable(v.looseObject({ path: v.string(), repo: v.string() })),
  lineage: v.nullable(v.looseObject({ parent: v.nullable(v.looseObject({ id: v.string() })) })),
  after: Names,
  needs_ok: v.optional(Names),
  with_results: v.optional(Names, []),
  task: v.optional(Fields),
  attempt_of: v.optional(v.string()),
  answer_schema: v.optional(v.string()),
  answer_retried: v.optional(v.boolean()),
  runs_setup: v.optional(v.boolean(), false),
  catch_up: v.optional(v.string()),
});

const Work1 = v.looseObject({
  state: v.string(),
  starts: Names,
  last_tip: v.nullable(v.string()),
  run: v.optional(v.string()),
  /** Where release 0.1 kept a spec's `catch_up`. */
  catch_up: v.nullable(v.object({ job: v.string(), commit: v.string() })),
});

const Landing1 = v.looseObject({
  tip: v.string(),
  squashes: v.array(v.object({ tip: v.string(), commit: v.string() })),
  saved_tip: v.optional(v.string()),
  merged_at: v.optional(v.string()),
});

const Result1 = v.object({
  name: v.string(),
  reason: v.nullable(v.string()),
  files_changed: v.nullable(Names),
  findings: v.object({ session: v.nullable(v.object({ id: v.string() })) }),
});

const Base1 = v.looseObject({
  name: v.string(),
  provenance: v.looseObject({
    brief_job: v.string(),
    source: v.optional(v.string()),
    session: v.optional(v.string()),
  }),
});

/** A spec had the defaults filled in. Any other value may have been given. */
const DEFAULTS_1: Record<string, unknown> = {
  max_minutes: 60,
  stall_after_s: 900,
  orphan_after_s: 1200,
  unattended: false,
  retries: 0,
};

export function liftSpec(run: Run, data: unknown): unknown {
  const old = parsed(Spec1, data);
  if (!old || 'cause' in old) return data;
  // A mismatched answer raised it, to pay for its own retry.
  const settings = {
    ...old.settings,
    retries: old.settings.retries - (old.answer_retried ? 1 : 0),
  };
  const given = Object.entries(settings).filter(([name, value]) => value !== DEFAULTS_1[name]);
  const { worktree } = old;
  return {
    ...old,
    settings,
    given: { ...Object.fromEntries(given), answer_schema: old.answer_schema },
    cause: old.kind === 'fork' || old.kind === 'continue' ? causeOf(run, old) : null,
    parents: old.needs_ok ?? old.after,
    // In a `.bare` layout, it named that folder.
    worktree: worktree && { ...worktree, repo: projectOfBare(worktree.repo) ?? worktree.repo },
  };
}

function causeOf(run: Run, old: v.InferOutput<typeof Spec1>): object {
  const { job, name, kind, retry, task, attempt_of, with_results, runs_setup } = old;
  if (retry) {
    const reason = readIn(run, retry.of, 'result.json', Result1)?.reason;
    const failures: Record<string, string> = { check_failed: 'check', bad_output: 'answer' };
    return { type: 'retry', ...retry, failure: failures[reason ?? ''] ?? 'limit' };
  }
  if (kind === 'fork') return { type: 'task', fields: task, attempt_of, with_results };
  const asked = readIn(run, jobId(name, 1), 'work.json', Work1)?.catch_up;
  const onto = old.catch_up ?? (asked?.job === job ? asked.commit : undefined);
  return onto === undefined ? { type: 'follow_up', runs_setup } : { type: 'resolve', onto };
}

/** Only a supervisor queues jobs in such a run: retries and upkeep. */
export function lowerSpec(run: Run, spec: Spec): object {
  const { cause, settings, parents } = spec;
  if (cause?.type !== 'retry') return { ...spec, retry: null };
  const failed = readIn(run, cause.of, 'spec.json', Spec1);
  const isAnswerRetried = cause.failure === 'answer' || failed?.answer_retried;
  return {
    ...failed,
    ...spec,
    settings: { ...settings, retries: settings.retries + (isAnswerRetried ? 1 : 0) },
    retry: { ...cause, attempt: (failed?.retry?.attempt ?? 0) + 1 },
    needs_ok: parents,
    starts_from: parents,
    answer_retried: isAnswerRetried,
    runs_setup: false,
    cause: undefined,
  };
}

export function liftWork(run: Run, name: string, data: unknown): unknown {
  const old = parsed(Work1, data);
  if (!old) return data;
  const saved = () => readIn(run, jobId(name, 1), 'landing.json', Landing1)?.saved_tip;
  const tip = old.last_tip ?? (old.state === 'removed' ? null : saved());
  return { tips: tip ? [tip] : [], ...old, bases: old.starts };
}

export function lowerWork(run: Run, name: string, work: Work): object {
  const old = readIn(run, jobId(name, 1), 'work.json', Work1);
  const last_tip = (work.state === 'removed' && work.tips.at(-1)) || null;
  return { ...(old ?? { run: run.dir, catch_up: null }), ...work, starts: work.bases, last_tip };
}

export function liftLanding(data: unknown): unknown {
  const old = parsed(Landing1, data);
  if (!old) return data;
  const { tip, squashes, merged_at: at = null } = old;
  // Of a plain merge, only the time was recorded.
  const commits = squashes.length > 0 || at === null ? squashes : [{ tip, commit: tip }];
  return { landings: commits.map((landed) => ({ ...landed, branch: null, at })), ...old };
}

export function lowerLanding(run: Run, name: string, record: LandingRecord): object {
  return { squashes: [], ...readIn(run, jobId(name, 1), 'landing.json', Landing1), ...record };
}

/** Release 0.1 kept only the id of the session that a base is a layer on. */
export function liftBase(run: Run, data: unknown): unknown {
  const old = parsed(Base1, data);
  if (!old || old.provenance.source !== undefined || old.provenance.session) return data;
  const parent = readIn(run, old.provenance.brief_job, 'spec.json', Spec1)?.lineage?.parent;
  if (!parent) return data;
  const source = listFolder(run.path('jobs'))
    .map((job) => readIn(run, job, 'result.json', Result1))
    .find((result) => result?.name !== old.name && result?.findings.session?.id === parent.id);
  return { ...old, provenance: { ...old.provenance, source: source?.name } };
}

/** A base of release 0.1, which recorded no installation, must keep its prefix and its payer. */
export function liftProfile<Profile extends { installation?: object }>(profile: Profile): Profile {
  if (profile.installation) return profile;
  return {
    ...profile,
    withheld_variables: ['CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING', 'ENABLE_TOOL_SEARCH'],
    payer_aliases: {
      console: { path: 'subscription' },
      profile: { path: 'subscription' },
      federation: { path: 'subscription' },
      anthropic_google_cloud: { path: 'subscription', endpoint: null },
      gateway: { path: 'auth_token' },
      anthropic_aws: { endpoint: null },
      mantle: { endpoint: null },
    },
  };
}

/** Release 0.1 had another record under the name `checkout.json`. A step has an output file too. */
export function isNoStep(name: string, stem: string): boolean {
  return name === 'checkout' && !existsSync(`${stem}.out`);
}

/** Where the run lay when this fork's worktree was made. Release 0.1 kept worktrees in the run. */
export function runFolderOf(run: Run, name: string, worktree: string): string | undefined {
  const work = readIn(run, jobId(name, 1), 'work.json', Work1);
  return work ? (work.run ?? dirname(dirname(worktree))) : undefined;
}

/** Writes, in version 1, what release 0.2 would have had on file for a run of release 0.1. */
export function completeRecords(run: Run): void {
  const done = run.indexPath('completed');
  if (existsSync(done)) return;
  run.guard();
  for (const job of listFolder(run.path('jobs'))) {
    if (job.endsWith('.1')) completeLanding(run, nameOf(job));
  }
  const merges = run.path('worktrees', '_merges');
  for (const id of listFolder(merges)) {
    const worktree = join(merges, id, 'merge');
    if (existsSync(worktree)) createOnce(join(merges, id, 'path'), worktree);
  }
  touch(done);
}

function completeLanding(run: Run, name: string): void {
  const work = readIn(run, jobId(name, 1), 'work.json', Work1);
  if (!work || existsSync(run.jobPath(jobId(name, 1), 'landing.json'))) return;
  let latest = 1;
  while (existsSync(run.jobPath(jobId(name, latest + 1)))) latest++;
  const files = readIn(run, jobId(name, latest), 'result.json', Result1)?.files_changed;
  if (!files) return;

  const afterClean = work.last_tip === null ? 'discarded' : 'merged';
  const withChanges = work.state === 'removed' ? afterClean : 'unmerged';
  const state = files.length === 0 ? 'unchanged' : withChanges;
  if (state === 'unmerged') {
    mkdirSync(run.indexPath('unmerged'), { recursive: true });
    touch(run.indexPath('unmerged', name));
  }
  const record = { tip: work.last_tip ?? '', state, squashes: [] };
  createRecord(run.jobPath(jobId(name, 1), 'landing.json'), record);
}

/** Rewrites the specs that are lifted with the help of a record which may now be replaced. */
export function liftDependentSpecs(run: Run, name: string): void {
  const job = readIn(run, jobId(name, 1), 'work.json', Work1)?.catch_up?.job;
  const lifted = job && liftSpec(run, readIn(run, job, 'spec.json', Spec1));
  if (job && lifted) writeRecord(run.jobPath(job, 'spec.json'), { ...lifted, version: 2 });
}

function readIn<T>(run: Run, job: string, file: string, schema: v.GenericSchema<unknown, T>) {
  return parsed(schema, parseJson(readIfPresent(run.jobPath(job, file))?.trim() ?? ''));
}

function parsed<T>(schema: v.GenericSchema<unknown, T>, data: unknown): T | null {
  const result = v.safeParse(schema, data);
  return result.success ? result.output : null;
}
