// Turns the flags of `train`, and the recipe of a base that is trained again, into a training.

import * as v from 'valibot';
import type { Base, Provenance } from '../../registry/bases.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { flag, flagName, list, text } from '../../registry/fields.ts';
import { NameSchema } from '../../registry/names.ts';
import { type GivenSettings, mergeSettings, readSettings } from '../../registry/settings.ts';
import { expectedModel } from '../../supervisor/bases/expected.ts';
import { packFiles } from '../../supervisor/packing/pack.ts';
import { roomForFiles } from '../../supervisor/packing/window.ts';
import { adoptedTraining, settingsOfSession } from '../../supervisor/plan/adoption.ts';
import { findSession } from '../../supervisor/plan/find-session.ts';
import {
  freshTraining,
  layeredTraining,
  pinnedTraining,
  rebaseTraining,
  savedBrief,
  type Training,
  withRecipe,
} from '../../supervisor/plan/training.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import type { OpenRun } from '../core/open-run.ts';
import { baseFlagsOf, profileOf } from '../input/base-settings.ts';
import { BRIEF_FLAGS, readBrief, readBriefIfGiven } from '../input/brief.ts';

/** What a base is made of. None of these is a setting, so `init` and task lists know nothing of them. */
export const RECIPE_FLAGS = {
  ...BRIEF_FLAGS,
  files: v.optional(list('Globs of files to put in whole; "!" excludes')),
  from_session: v.optional(text('Start from a session of your own: its id, "current" or "last"')),
  from: v.optional(v.pipe(NameSchema, v.description('Layer it on this base or finished fork'))),
  pin: v.optional(flag("Pin a cache breakpoint at its end, so that forks' own turns cost less")),
};
export type RecipeInput = v.InferOutput<v.ObjectSchema<typeof RECIPE_FLAGS, undefined>> &
  GivenSettings;

/** Null if nothing has changed. */
export async function chooseRebase(
  opened: OpenRun,
  input: RecipeInput,
  base: Base,
): Promise<Training | null> {
  const { files, from, from_session, pin } = input;
  const [other] = Object.entries({ files, from, from_session, pin }).filter(isGiven);
  if (other) throw usageError('train', `--rebase does not go with ${flagName(other[0])}.`);
  assertNoBaseFlags(baseFlagsOf(input, opened.context));
  const brief = await readBriefIfGiven(input, opened.context);
  const { planRebase } = await import('../../supervisor/packing/rebase.ts');
  const denied = readSettings(opened.run, input).disallowed_tools;
  const plan = base.head && (await planRebase(opened, base, denied));
  if (!plan) {
    throw new ForksError(
      'cannot_rebase',
      `${base.name} was not trained on a commit that git still knows.`,
      `Use \`forks train ${base.name} --retrain\`.`,
    );
  }
  return plan.isUnchanged && brief === null ? null : rebaseTraining(base, plan, brief ?? '');
}

/** @param repeated The base whose recipe fills in what the flags leave out. */
export async function chooseTraining(
  opened: OpenRun,
  input: RecipeInput,
  repeated: Base | null,
): Promise<Training> {
  const { run, context } = opened;
  if (input.files?.length === 0) throw usageError('train', '--files needs a glob.');
  const saved = repeated?.provenance;
  const origin = originOf(input, repeated);
  const isBriefOptional = repeated || input.files || origin.session !== undefined;
  const given = await (isBriefOptional ? readBriefIfGiven : readBrief)(input, context);
  const brief = given ?? (repeated ? savedBrief(run, repeated) : '');

  let training = await startingFrom(origin, opened, input, repeated, brief);
  if (saved?.layer_of) training = withRecipe(training, { layer_of: saved.layer_of });
  if (input.files || saved?.files)
    training = await withFiles(opened, input, training, saved?.files);
  const pin = input.pin ?? saved?.pin;
  return pin === undefined ? training : pinnedTraining(opened, training, pin);
}

type Origin = Pick<Provenance, 'source' | 'session'>;

function originOf(input: RecipeInput, repeated: Base | null): Origin {
  const { from: source, from_session: session } = input;
  if (source && session) throw usageError('train', '--from does not go with --from-session.');
  if (source || session || !repeated) return { source, session };
  const adopted = repeated.provenance.session;
  return adopted ? { session: adopted } : { source: repeated.provenance.source };
}

async function startingFrom(
  { source, session }: Origin,
  opened: OpenRun,
  input: RecipeInput,
  repeated: Base | null,
  brief: string,
): Promise<Training> {
  const { run, context } = opened;
  const given = baseFlagsOf(input, context);
  if (source) {
    assertNoBaseFlags(given);
    return layeredTraining(opened, source, brief);
  }
  const driver = repeated?.head ? repeated.profile.driver : undefined;
  const flags = mergeSettings({ driver }, repeated?.provenance.flags ?? {}, given);
  const cwd = repeated?.profile.cwd ?? checkoutTop(context.cwd) ?? context.cwd;
  if (session === undefined) {
    const profile = await profileOf(readSettings(run, input, flags), cwd, context);
    return freshTraining(opened, profile, { flags }, brief);
  }

  const found = await findSession(opened, session, flags.driver);
  const settings = readSettings(run, input);
  // The program that `init` saved is another agent's, if the session is.
  const binary = settings.driver === found.driver.name ? settings.binary : undefined;
  const adopted = { ...settings, binary, ...settingsOfSession(found), ...flags };
  return adoptedTraining(opened, found, await profileOf(adopted, cwd, context), flags, brief);
}

async function withFiles(
  { run, env, cwd }: OpenRun,
  input: RecipeInput,
  training: Training,
  savedGlobs: string[] = [],
): Promise<Training> {
  const { ProjectFiles, omissionWarnings, rootedGlobs } = await import(
    '../../supervisor/packing/project-files.ts'
  );
  const { profile, lineage, template = 'train-files', warnings = [] } = training;
  const globs = input.files ? rootedGlobs(input.files, cwd, profile.cwd) : savedGlobs;
  const denied = readSettings(run, input).disallowed_tools;
  const project = await ProjectFiles.list(profile.cwd, env, denied, expectedModel(profile, env));
  const { files, leftOut } = project.select(
    globs,
    roomForFiles(profile, lineage?.parent ?? null, env),
  );
  return {
    ...withRecipe(training, { files: globs }),
    template,
    files: packFiles(files),
    packed: files.map(({ path }) => path),
    warnings: [...warnings, ...omissionWarnings(leftOut)],
  };
}

function assertNoBaseFlags(given: GivenSettings): void {
  const [fixed] = Object.keys(given);
  if (fixed === undefined) return;
  throw usageError(
    'train',
    `${flagName(fixed)} is fixed by the session that this training builds on.`,
  );
}

function isGiven([, value]: [string, unknown]): boolean {
  return value !== undefined;
}
