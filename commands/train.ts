import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { scrub } from '../drivers/environment.ts';
import { type Base, readBase } from '../registry/bases.ts';
import { checkoutTop } from '../registry/checkout.ts';
import { flag, flagName, positive } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { existingName, nameTaken, selectBase } from '../registry/select.ts';
import { BASE_FLAGS, JOB_FLAGS, mergeSettings, readSettings } from '../registry/settings.ts';
import {
  freshTraining,
  layeredTraining,
  planTraining,
  rebaseTraining,
  savedBrief,
  sourceOf,
  type Training,
} from '../supervisor/plan/training.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { baseFlagsOf, profileOf } from './input/base-settings.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief, readBriefIfGiven } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { baseStatus } from './views/base.ts';

const INPUT = {
  base: v.pipe(NameSchema, v.description('A name for the base')),
  ...BRIEF_FLAGS,
  from: v.optional(v.pipe(NameSchema, v.description('Layer it on this base or finished fork'))),
  rebase: v.optional(flag('Teach an existing base what has changed in git since')),
  retrain: v.optional(flag('Start an existing base afresh, by default from its saved brief')),
  keep_warm_minutes: v.optional(positive('Keep the base warm for this long after training')),
  force: v.optional(flag('Go ahead although the base that it builds on has drifted')),
  ...IMAGE_FLAG,
  ...LAUNCH_FLAGS,
  ...BASE_FLAGS,
  ...JOB_FLAGS,
};
type Input = v.InferOutput<v.ObjectSchema<typeof INPUT, undefined>>;

export const train = defineCommand({
  name: 'train',
  group: 'Launch',
  summary: 'Build a base: an agent session that reads the codebase once',
  effect: 'write',
  positionals: ['base'],
  input: INPUT,
  output: LaunchReplySchema,
  examples: [
    `train api --prompt 'Read src/ and the tests' --wait`,
    'train api --rebase',
    'train api-db --from api --brief database.md',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const earlier = claimableBase(opened, input);
    const training = await chooseTraining(opened, input, earlier);
    if (!training) return launchReply(opened, [], input, ['Nothing has changed since training.']);

    const { profile, brief } = training;
    const name = earlier?.name ?? input.base;
    const driver = driverNamed(profile.driver);
    if (earlier?.head && earlier.profile.driver !== driver.name) {
      throw usageError(
        'train',
        `${name} is a ${earlier.profile.driver} base. Train the other agent under a new name.`,
      );
    }
    const plan = planTraining(opened, training, {
      name,
      flags: input,
      images: imagePaths(input.image, context),
      keepWarmMinutes: input.keep_warm_minutes ?? 0,
    });
    const specs = await launch(opened, {
      submissions() {
        claimableBase(opened, input);
        return [plan.submission];
      },
      beforeStart: plan.beforeStart,
    });
    const warnings =
      driver.warnings?.({ env: scrub(context.env), cwd: profile.cwd }, profile.model) ?? [];
    return launchReply(opened, specs, input, [
      ...plan.warnings,
      ...warnings,
      ...briefWarnings(brief),
    ]);
  },
});

/** The base that this command trains again, or null if the name is free. Anything else is refused. */
function claimableBase({ run, entries }: OpenRun, input: Input): Base | null {
  const isAgain = input.rebase || input.retrain;
  const taken = existingName(run, input.base);
  if (taken === null && !isAgain) return null;

  const base = isAgain ? selectBase(run, input.base) : readBase(run, input.base);
  const status = base && baseStatus({ ...base, expired: false }, entries.read().entries);
  if (status === 'training') {
    throw new ForksError(
      'busy',
      `${taken} is being trained.`,
      `Use \`forks wait ${taken}\` first.`,
    );
  }
  if (base && (isAgain || (status === 'failed' && taken === input.base))) return base;
  const advice = base ? ', or train this base again with --retrain or --rebase' : '';
  throw nameTaken(taken ?? input.base, `Choose another${advice}.`);
}

async function chooseTraining(
  opened: OpenRun,
  input: Input,
  earlier: Base | null,
): Promise<Training | null> {
  const { run, context } = opened;
  const repeated = input.retrain ? earlier : null;
  const from = input.from ?? (repeated ? sourceOf(run, repeated) : undefined);
  const given = baseFlagsOf(input, context);
  const [fixedFlag] = Object.keys(given);
  if (input.rebase && (input.retrain || input.from)) {
    throw usageError('train', '--rebase goes with neither --retrain nor --from.');
  }
  if (fixedFlag && (input.rebase || from)) {
    throw usageError(
      'train',
      `${flagName(fixedFlag)} is fixed by the session that this training builds on.`,
    );
  }

  if (earlier && input.rebase) {
    return rebaseTraining(opened, earlier, await readBriefIfGiven(input, context));
  }
  const brief = repeated
    ? ((await readBriefIfGiven(input, context)) ?? savedBrief(run, repeated))
    : await readBrief(input, context);
  if (from) return layeredTraining(opened, from, brief);

  const driver = repeated?.head ? repeated.profile.driver : undefined;
  const flags = mergeSettings({ driver }, repeated?.provenance.flags ?? {}, given);
  const cwd = repeated?.profile.cwd ?? checkoutTop(context.cwd) ?? context.cwd;
  const profile = profileOf(readSettings(run, input, flags), cwd, context);
  return freshTraining(opened, profile, { flags }, brief);
}
