import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { flag } from '../registry/fields.ts';
import { findUnfinished } from '../registry/markers.ts';
import { NameSchema } from '../registry/names.ts';
import { assertNotOpen } from '../registry/open-sessions.ts';
import { priceOf, readPrices } from '../registry/prices.ts';
import type { Run } from '../registry/run.ts';
import type { Profile, Session } from '../registry/session.ts';
import {
  type GivenSettings,
  JOB_FLAGS,
  jobSettingsOf,
  readSettings,
  WORK_FLAGS,
} from '../registry/settings.ts';
import { latestSpec, type Spec } from '../registry/spec.ts';
import { billingFor } from '../supervisor/bases/billing.ts';
import { coldWriteUsd } from '../supervisor/bases/economics.ts';
import { isSessionCold, warmUntil } from '../supervisor/bases/warmth.ts';
import {
  assertAffordable,
  assertRunnable,
  baseDrifted,
  driftFor,
  placeWarnings,
} from '../supervisor/plan/checks.ts';
import { continuationOf } from '../supervisor/plan/continuation.ts';
import type { Submission } from '../supervisor/plan/submit.ts';
import { ForksError } from '../system/errors.ts';
import { parentsFirst } from '../system/order.ts';
import { Git } from '../workspace/git.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { assertOffered, assertSupported } from './input/base-settings.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief } from './input/brief.ts';
import { IMAGE_FLAG, imagePaths } from './input/images.ts';
import { selectBase, selectName } from './input/select.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { assertSendable, notRemotely } from './launching/remote.ts';

export const continueFork = defineCommand({
  name: 'continue',
  group: 'Launch',
  summary: "Make a further call in a finished fork's own session, however it ended",
  effect: 'write',
  positionals: ['name'],
  input: {
    name: v.pipe(NameSchema, v.description('The fork')),
    ...BRIEF_FLAGS,
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    check: WORK_FLAGS.check,
    setup: WORK_FLAGS.setup,
    retries: WORK_FLAGS.retries,
    remote: WORK_FLAGS.remote,
    ...IMAGE_FLAG,
    after: v.optional(v.pipe(v.array(NameSchema), v.description('Forks that must end ok first'))),
    force: v.optional(
      flag('Fork again one that never had a session, although the base has drifted'),
    ),
  },
  output: LaunchReplySchema,
  examples: [`continue auth-review --prompt 'Now fix the first two findings'`],

  async run(input, context) {
    const opened = await openRun(input, context);
    const brief = await readBrief(input, context);
    const name = selectName(opened.run, input.name, 'whole');
    const previous = finishedFork(opened.run, name);
    const remote = input.remote ?? previous.settings.remote;
    if (remote && !previous.worktree) {
      throw notRemotely(`${name} has no worktree, so a worker's changes could not come back.`);
    }
    const { submission, warnings, coldUsd } = planContinue(opened, name, brief, {
      ...input,
      remote,
    });
    const { profile } = submission.spec.lineage ?? selectBase(opened.run, previous.base);
    await assertSendable(opened, profile, [submission.spec.settings]);
    const specs = await launch(opened, {
      submissions() {
        finishedFork(opened.run, name);
        return [submission];
      },
    });
    const reply = await launchReply(opened, specs, input, [...warnings, ...briefWarnings(brief)]);
    return { ...reply, data: { ...reply.data, estimate_usd: coldUsd } };
  },
});

export function planContinue(
  opened: OpenRun,
  name: string,
  brief: string,
  given: GivenSettings & { image?: string[]; after?: string[]; force?: boolean },
) {
  const { run, context } = opened;
  const previous = finishedFork(run, name);
  const base = selectBase(run, previous.base);
  const settings = readSettings(run, lastingSettings(previous), { remote: false }, given);
  const { lineage, prompt, session } = continuationOf(run, previous, brief);
  const { profile } = lineage ?? base;
  const images = imagePaths(given.image, context);
  assertRunnable(profile, base.name);
  assertSupported(driverNamed(profile.driver), { ...jobSettingsOf(settings), image: images });
  assertOffered(driverNamed(profile.driver), profile.binary, given, context);
  assertAffordable(run, settings, profile);

  const drift = driftFor(base, settings, context.env);
  if (!lineage && drift.length > 0 && !given.force) throw baseDrifted(base.name, drift);

  const submission: Submission = {
    spec: {
      name,
      base: base.name,
      kind: 'continue',
      driver: profile.driver,
      lineage,
      settings: jobSettingsOf(settings),
      worktree: previous.worktree,
      images: [...(lineage ? [] : previous.images), ...images],
      // A fork that never ran still depends on its parents.
      after: [...(lineage ? [] : previous.after), ...parentsOf(run, name, given.after ?? [])],
      forced: given.force ?? false,
      billing: billingFor(profile, context.env),
      head_at_launch: new Git(profile.cwd, context.env).head(),
      warm_until_at_launch: warmUntil(base),
    },
    brief,
    prompt,
  };
  const changes = drift.map((reason) => `Since training, ${reason}.`);
  const cold =
    session && isSessionCold(profile, session, Date.now()) ? coldCost(run, profile, session) : null;
  const warnings = [
    ...placeWarnings(base, context.cwd),
    ...(cold ? [cold.warning] : []),
    ...changes,
  ];
  return { submission, warnings, coldUsd: cold?.usd };
}

export function finishedFork(run: Run, name: string): Spec {
  const spec = latestSpec(run, name);
  if (!spec || spec.kind === 'train') {
    throw new ForksError(
      'not_a_fork',
      `${name} is a base, and continuing it would change it for every fork.`,
      `Use \`forks fork ${name}\`, or \`forks train NEW --from ${name}\`.`,
    );
  }
  if (findUnfinished(run, spec.job)) {
    throw new ForksError(
      'busy',
      `${spec.job} has not finished.`,
      `Use \`forks wait ${name}\` first.`,
    );
  }
  assertNotOpen(run, name);
  return spec;
}

/** Refuses a parent that itself still waits for this fork. */
function parentsOf(run: Run, name: string, given: string[]): string[] {
  const parents = given.map((parent) => selectName(run, parent, 'whole'));
  const awaitedBy = (other: string) => {
    const spec = latestSpec(run, other);
    return spec && findUnfinished(run, spec.job) ? spec.after : [];
  };
  parentsFirst([name], (other) => (other === name ? parents : awaitedBy(other)));
  return parents;
}

/** What a fork may do stays as it was. Its limits were for one job, and start afresh. */
function lastingSettings({ settings }: Spec): GivenSettings {
  const { permission_mode, allowed_tools, disallowed_tools, spare, ask, setup, check } = settings;
  return { permission_mode, allowed_tools, disallowed_tools, spare, ask, setup, check };
}

/** Reviving the base would not help: its new entry lies on another branch of the conversation. */
function coldCost(run: Run, profile: Profile, session: Session) {
  const price = priceOf(readPrices(run), profile.model);
  const usd = price && coldWriteUsd(session, price);
  const cost = usd === null ? '' : `, up to about $${usd.toFixed(2)}`;
  return {
    usd,
    warning: `The fork has gone cold: its ${session.tokens} tokens are paid for again${cost}.`,
  };
}
