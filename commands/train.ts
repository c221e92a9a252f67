import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { scrub } from '../drivers/environment.ts';
import { type Base, readBase } from '../registry/bases.ts';
import { flag, positive } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { existingName, nameTaken, selectBase } from '../registry/select.ts';
import { BASE_FLAGS, JOB_FLAGS } from '../registry/settings.ts';
import { planTraining } from '../supervisor/plan/training.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { briefWarnings } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { chooseRebase, chooseTraining, RECIPE_FLAGS } from './launching/choose-training.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { TrainingPreviewSchema, trainingPreview } from './launching/train-preview.ts';
import { baseStatus } from './views/base.ts';

const INPUT = {
  base: v.pipe(NameSchema, v.description('A name for the base')),
  ...RECIPE_FLAGS,
  rebase: v.optional(flag('Teach an existing base what has changed in git since')),
  retrain: v.optional(flag('Start an existing base afresh, by default from its saved brief')),
  keep_warm_minutes: v.optional(positive('Keep the base warm for this long after training')),
  dry_run: v.optional(flag('Check everything and estimate the cost, but start nothing')),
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
  output: v.union([LaunchReplySchema, TrainingPreviewSchema]),
  examples: [
    'train api --from-session current',
    `train api --files 'src/**' --files '!**/*.test.ts' --dry-run`,
    `train api --prompt 'Read src/ and the tests' --wait`,
    'train api --rebase',
    'train api-db --from api --brief database.md',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const earlier = claimableBase(opened, input);
    const training = await trainingFor(opened, input, earlier);
    if (!training) {
      const warnings = ['Nothing has changed since training.'];
      if (input.dry_run) return { data: trainingPreview(opened, null, warnings) };
      return launchReply(opened, [], input, warnings);
    }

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
    const warnings = [
      ...plan.warnings,
      ...(driver.warnings?.({ env: scrub(context.env), cwd: profile.cwd }, profile.model) ?? []),
      ...briefWarnings(brief),
    ];
    if (input.dry_run) return { data: trainingPreview(opened, training, warnings) };

    const specs = await launch(opened, {
      submissions() {
        claimableBase(opened, input);
        return [plan.submission];
      },
      beforeStart: plan.beforeStart,
    });
    return launchReply(opened, specs, input, warnings);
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

function trainingFor(opened: OpenRun, input: Input, earlier: Base | null) {
  if (input.rebase && input.retrain) {
    throw usageError('train', '--rebase does not go with --retrain.');
  }
  if (earlier && input.rebase) return chooseRebase(opened, input, earlier);
  return chooseTraining(opened, input, input.retrain ? earlier : null);
}
