import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { scrub } from '../drivers/environment.ts';
import { type Base, NOT_TRAINED, readBase, writeBase } from '../registry/bases.ts';
import { flag, positive } from '../registry/fields.ts';
import { jobId, NameSchema } from '../registry/names.ts';
import { BASE_FLAGS, JOB_FLAGS, jobSettingsOf, readSettings } from '../registry/settings.ts';
import { countJobs } from '../registry/spec.ts';
import { billingFor } from '../supervisor/bases/billing.ts';
import {
  assertAffordable,
  assertRunnable,
  baseDrifted,
  driftFor,
} from '../supervisor/plan/checks.ts';
import {
  freshTraining,
  layeredTraining,
  rebaseTraining,
  savedBrief,
  type Training,
} from '../supervisor/plan/training.ts';
import { ForksError } from '../system/errors.ts';
import { Git } from '../workspace/git.ts';
import { defineCommand, flagName, usageError } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { assertOffered, assertSupported, baseFlagsOf } from './input/base-settings.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief, readBriefIfGiven } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { existingName, nameTaken, selectBase } from './input/select.ts';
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
    const { run } = opened;
    const earlier = claimableBase(opened, input);
    const training = await planTraining(opened, input, earlier);
    if (!training) return launchReply(opened, [], input, ['Nothing has changed since training.']);

    const { profile, lineage, brief, prompt } = training;
    const name = earlier?.name ?? input.base;
    const settings = {
      ...readSettings(run, input),
      ...FOR_FORKS_ONLY,
      permission_mode: input.permission_mode,
    };
    const images = imagePaths(input.image, context);
    const driver = driverNamed(profile.driver);
    if (earlier?.head && earlier.profile.driver !== driver.name) {
      throw usageError(
        'train',
        `${name} is a ${earlier.profile.driver} base. Train the other agent under a new name.`,
      );
    }
    assertRunnable(profile, name);
    assertSupported(driver, { ...jobSettingsOf(settings), image: images });
    assertOffered(
      driver,
      profile.binary,
      { ...settings, effort: lineage?.parent === null ? settings.effort : undefined },
      context,
    );
    assertAffordable(run, settings, profile);

    const billing = billingFor(profile, context.env);
    const commit = new Git(profile.cwd, context.env).head();
    const briefJob = jobId(name, countJobs(run, name) + 1);
    const provenance = training.origin
      ? { ...training.origin, brief_job: briefJob }
      : selectBase(run, name).provenance;
    const spec = {
      name,
      base: name,
      kind: 'train',
      driver: driver.name,
      billing,
      lineage,
      settings: jobSettingsOf(settings),
      images,
      training: { provenance, commit, keep_warm_minutes: input.keep_warm_minutes ?? 0 },
      forced: input.force ?? false,
      head_at_launch: commit,
    } as const;

    const specs = await launch(opened, {
      submissions() {
        claimableBase(opened, input);
        return [{ spec, brief, prompt }];
      },
      beforeStart() {
        // A trained base keeps its head, and all that goes with it, until this training succeeds.
        const current = readBase(run, name);
        const untrained = { name, profile, billing, provenance, ...NOT_TRAINED };
        writeBase(
          run,
          current?.head
            ? { ...current, pending: { profile, billing, provenance }, expired: false }
            : untrained,
        );
      },
    });
    const warnings = driver.warnings({ env: scrub(context.env), cwd: profile.cwd }, profile.model);
    return launchReply(opened, specs, input, [...warnings, ...briefWarnings(brief)]);
  },
});

/** What `init` saves for forks does not apply to training, and neither does a saved mode. */
const FOR_FORKS_ONLY = {
  remote: undefined,
  worktree: undefined,
  setup: undefined,
  check: undefined,
  retries: 0,
};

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

async function planTraining(
  opened: OpenRun,
  input: Input,
  earlier: Base | null,
): Promise<Training | null> {
  const { run, context } = opened;
  const flags = baseFlagsOf(input, context);
  const [fixedFlag] = Object.keys(flags);
  if (input.rebase && (input.retrain || input.from)) {
    throw usageError('train', '--rebase goes with neither --retrain nor --from.');
  }
  if (fixedFlag && (input.rebase || input.from)) {
    throw usageError(
      'train',
      `${flagName(fixedFlag)} is fixed by the session that this training builds on.`,
    );
  }

  const assertNoDrift = (base: Base) => {
    const drift = driftFor(base, jobSettingsOf(readSettings(run, input)), context.env);
    if (drift.length > 0 && !input.force) throw baseDrifted(base.name, drift);
  };
  if (earlier && input.rebase) {
    assertNoDrift(earlier);
    return rebaseTraining(opened, earlier, await readBriefIfGiven(input, context));
  }
  const repeated = input.retrain ? earlier : null;
  const brief = repeated
    ? ((await readBriefIfGiven(input, context)) ?? savedBrief(run, repeated))
    : await readBrief(input, context);
  if (input.from) {
    const { source, training } = layeredTraining(opened, input.from, brief);
    assertNoDrift(source);
    return training;
  }
  return freshTraining(opened, { flags, settings: input, brief }, repeated);
}
