// The three ways to train: afresh, on top of another session, or on what has changed.
import { readFileSync } from 'node:fs';
import type { Context } from '../../commands/core/command.ts';
import type { OpenRun } from '../../commands/core/open-run.ts';
import { profileOf } from '../../commands/input/base-settings.ts';
import { selectJob } from '../../commands/input/select.ts';
import { type Base, type Provenance, readBase } from '../../registry/bases.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { findUnfinished } from '../../registry/markers.ts';
import { readResult } from '../../registry/result.ts';
import type { Run } from '../../registry/run.ts';
import { readStart } from '../../registry/running.ts';
import type { Profile } from '../../registry/session.ts';
import { type GivenSettings, mergeSettings, readSettings } from '../../registry/settings.ts';
import type { Lineage } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { changeStamp } from '../../system/files.ts';
import { clip } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';
import { agentVersion } from '../bases/agent-program.ts';
import { fingerprint } from '../bases/drift.ts';
import { preamble, renderTemplate } from './prompts.ts';

const MAX_DIFF_CHARACTERS = 200_000;
const MAX_SUMMARY_CHARACTERS = 20_000;

export interface Training {
  profile: Profile;
  /** Null goes on from the base's own head. */
  lineage: Lineage | null;
  brief: string;
  prompt: string;
  /** Null keeps the base's own. */
  origin: Omit<Provenance, 'brief_job'> | null;
}

export function freshTraining(
  { run, context }: OpenRun,
  given: { flags: GivenSettings; settings: GivenSettings; brief: string },
  earlier: Base | null,
): Training {
  const driver = earlier?.head ? earlier.profile.driver : undefined;
  const flags = mergeSettings({ driver }, earlier?.provenance.flags ?? {}, given.flags);
  const settings = readSettings(run, given.settings, flags);
  const cwd = earlier?.profile.cwd ?? checkoutTop(context.cwd) ?? context.cwd;
  const profile = profileOf(settings, cwd, context);
  return trainingOn(run, context, { profile, parent: null, resumes: null }, given.brief, flags);
}

export function layeredTraining({ run, context }: OpenRun, name: string, brief: string) {
  const { lineage, source } = lineageFrom(run, name);
  return { source, training: trainingOn(run, context, lineage, brief, source.provenance.flags) };
}

/** Null if nothing has changed. */
export function rebaseTraining(
  { run, context }: OpenRun,
  base: Base,
  brief: string | null,
): Training | null {
  const { commit, profile } = base;
  const git = new Git(profile.cwd, context.env);
  const diff =
    commit === null ? null : git.ask('diff', '--no-color', '--no-ext-diff', commit, '--');
  if (commit === null || diff === null || !base.head) {
    throw new ForksError(
      'cannot_rebase',
      `${base.name} was not trained on a commit that git still knows.`,
      `Use \`forks train ${base.name} --retrain\`.`,
    );
  }
  if (diff === '' && brief === null) return null;

  const summary = [
    git.ask('log', '--oneline', `${commit}..HEAD`),
    git.ask('diff', '--stat', commit, '--'),
  ];
  const changes = [
    ...summary.map((part) => clip(part ?? '', MAX_SUMMARY_CHARACTERS)),
    clip(diff, MAX_DIFF_CHARACTERS),
  ].join('\n\n');
  const prompt = renderTemplate(run, 'rebase', { changes, brief: brief ?? '' });
  return { profile, lineage: null, brief: brief ?? '', prompt, origin: null };
}

export function savedBrief(run: Run, base: Base): string {
  return readFileSync(run.jobPath(base.provenance.brief_job, 'brief.md'), 'utf8');
}

function trainingOn(
  run: Run,
  { env }: Context,
  lineage: Lineage,
  brief: string,
  flags: GivenSettings,
): Training {
  const { profile } = lineage;
  return {
    profile,
    lineage,
    brief,
    prompt: renderTemplate(run, 'train', { preamble: preamble(run), brief }),
    origin: {
      fingerprint: fingerprint(profile, env),
      agent_version: agentVersion(profile.binary, env),
      binary_stamp: changeStamp(profile.binary),
      flags,
    },
  };
}

function lineageFrom(run: Run, source: string): { lineage: Lineage; source: Base } {
  const job = selectJob(run, source, 'whole');
  const result = findUnfinished(run, job) ? null : readResult(run, job);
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
