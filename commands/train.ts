import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { scrub } from '../drivers/environment.ts';
import { type Base, readBase } from '../registry/bases.ts';
import { flag, positive } from '../registry/fields.ts';
import { NameSchema } from '../registry/names.ts';
import { existingName, nameTaken, selectBase } from '../registry/select.ts';
import { BASE_FLAGS, ISOLATION_FLAGS, JOB_FLAGS } from '../registry/settings.ts';
import { planTraining, type Training } from '../supervisor/plan/training.ts';
import { ForksError, usageError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { briefWarnings } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { chooseRebase, chooseTraining, RECIPE_FLAGS } from './launching/choose-training.ts';
import { type Ensured, EnsuredSchema, ensureBase } from './launching/ensure.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { TrainingPreviewSchema, trainingPreview } from './launching/train-preview.ts';
import { baseStatus } from './views/base.ts';

const INPUT = {
  base: v.pipe(NameSchema, v.description('A name for the base')),
  ...RECIPE_FLAGS,
  rebase: v.optional(flag('Teach an existing base what has changed in git since')),
  retrain: v.optional(flag('Start an existing base afresh, by default from its saved brief')),
  ensure: v.optional(flag('Make, keep, rebase or retrain the base, whichever is cheapest')),
  keep_warm_minutes: v.optional(positive('Keep the base warm for this long after training')),
  dry_run: v.optional(flag('Check everything and estimate the cost, but start nothing')),
  force: v.optional(flag('Go ahead although the base that it builds on has drifted')),
  ...IMAGE_FLAG,
  ...LAUNCH_FLAGS,
  ...BASE_FLAGS,
  ...JOB_FLAGS,
  trust_project: ISOLATION_FLAGS.trust_project,
};
type Input = v.InferOutput<v.ObjectSchema<typeof INPUT, undefined>>;

/** What `--ensure` chose. */
const ENSURED = { ensured: v.optional(EnsuredSchema) };
const [LaunchedSchema, WaitedSchema] = LaunchReplySchema.options;

export const train = defineCommand({
  name: 'train',
  group: 'Launch',
  summary: 'Build a base: an agent session that reads the codebase once',
  effect: 'write',
  positionals: ['base'],
  input: INPUT,
  output: v.union([
    v.object({ ...LaunchedSchema.entries, ...ENSURED }),
    v.object({ ...WaitedSchema.entries, ...ENSURED }),
    v.object({ ...TrainingPreviewSchema.entries, ...ENSURED }),
  ]),
  examples: [
    'train api --from-session current',
    `train api --files 'src/**' --files '!**/*.test.ts' --dry-run`,
    `train api --prompt 'Read src/ and the tests' --wait`,
    'train api --rebase',
    `train api --files 'src/**' --ensure --wait`,
    'train api-db --from api --brief database.md',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const earlier = claimableBase(opened, input);
    const { training, ensured } = await trainingFor(opened, input, earlier);
    const plan = training && planOf(opened, input, training, earlier);
    const warnings = plan?.warnings ?? warningsIfKept(input);
    if (input.dry_run) return { data: { ...trainingPreview(opened, training, warnings), ensured } };

    const submissions = () => {
      claimableBase(opened, input);
      return plan ? [plan.submission] : [];
    };
    const specs = plan ? await launch(opened, { submissions, beforeStart: plan.beforeStart }) : [];
    const reply = await launchReply(opened, specs, input, warnings);
    const pinFailure = plan && input.wait && readBase(opened.run, input.base)?.pin_failure;
    const shown = pinFailure ? [pinFailure, ...(reply.data.warnings ?? [])] : reply.data.warnings;
    return { ...reply, data: { ...reply.data, warnings: shown, ensured } };
  },
});

/** @returns A null training if there is nothing to do. */
async function trainingFor(
  opened: OpenRun,
  input: Input,
  earlier: Base | null,
): Promise<{ training: Training | null; ensured?: Ensured }> {
  if ([input.rebase, input.retrain, input.ensure].filter(Boolean).length > 1) {
    throw usageError('train', 'Give only one of --rebase, --retrain and --ensure.');
  }
  if (input.ensure) return ensureBase(opened, input, earlier);
  if (earlier && input.rebase) return { training: await chooseRebase(opened, input, earlier) };
  return { training: await chooseTraining(opened, input, input.retrain ? earlier : null) };
}

function planOf(opened: OpenRun, input: Input, training: Training, earlier: Base | null) {
  const { context } = opened;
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
  const surroundings = {
    env: scrub(context.env),
    cwd: profile.cwd,
    trustsProject: plan.submission.spec.settings.trust_project,
  };
  const aboutAgent = driver.diagnosis.warnings(surroundings, profile.model);
  return { ...plan, warnings: [...plan.warnings, ...aboutAgent, ...briefWarnings(brief)] };
}

function warningsIfKept({ base, rebase, keep_warm_minutes: minutes }: Input): string[] {
  const warnings = rebase ? ['Nothing has changed since training.'] : [];
  if (minutes === undefined) return warnings;
  const ping = `forks ping ${base} --keep-warm-minutes ${minutes}`;
  return [...warnings, `Nothing was trained, so nothing is kept warm. Use \`${ping}\`.`];
}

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
  if (base && (isAgain || input.ensure || (status === 'failed' && taken === input.base)))
    return base;
  const advice = base ? ', or train this base again with --retrain, --rebase or --ensure' : '';
  throw nameTaken(taken ?? input.base, `Choose another${advice}.`);
}
