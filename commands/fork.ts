import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { type Base, updateBase } from '../registry/bases.ts';
import { ForksError } from '../registry/errors.ts';
import { flag } from '../registry/fields.ts';
import { MAX_NAME_LENGTH, NameSchema } from '../registry/names.ts';
import type { Run } from '../registry/run.ts';
import { JOB_FLAGS, jobSettingsOf, readSettings, WORK_FLAGS } from '../registry/settings.ts';
import { warmUntil } from '../supervisor/bases/warmth.ts';
import { billingFor } from '../supervisor/billing.ts';
import { Git } from '../supervisor/git/git.ts';
import { frameTask } from '../supervisor/prompts.ts';
import { defineCommand } from './command.ts';
import { assertOffered } from './input/base-settings.ts';
import { BRIEF_FLAGS, briefWarnings, readBrief } from './input/brief.ts';
import { existingName, nameTaken, selectBase } from './input/select.ts';
import {
  assertAffordable,
  assertRunnable,
  baseDrifted,
  changeWarnings,
  driftFor,
} from './launching/checks.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { type OpenRun, openRun } from './open-run.ts';
import { baseStatus } from './views/base.ts';

export const fork = defineCommand({
  name: 'fork',
  group: 'Launch',
  summary: 'Start a task from a base, which it reads from the prompt cache',
  effect: 'write',
  positionals: ['base', 'name'],
  input: {
    base: v.pipe(NameSchema, v.description('The base to fork')),
    name: v.optional(
      v.pipe(NameSchema, v.description('A name for the fork (default: BASE-1, BASE-2, …)')),
    ),
    ...BRIEF_FLAGS,
    force: v.optional(flag('Go ahead although the base has drifted')),
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    ...WORK_FLAGS,
  },
  output: LaunchReplySchema,
  examples: [
    `fork api auth-review --prompt 'Review src/auth.ts'`,
    'fork api --brief task.md --wait',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const brief = await readBrief(input, context);
    const settings = readSettings(run, input);
    const base = forkableBase(opened, input.base);
    const { profile } = base;
    assertRunnable(profile, base.name);
    assertOffered(driverNamed(profile.driver), profile.binary, input, context);
    assertAffordable(run, settings, profile);
    const drift = driftFor(base, settings, context.env);
    if (drift.length > 0 && !input.force) throw baseDrifted(base.name, drift);

    const billing = billingFor(profile, context.env);
    const changes = changeWarnings(base, billing, context.env);
    const common = {
      base: base.name,
      kind: 'fork',
      driver: profile.driver,
      billing,
      settings: jobSettingsOf(settings),
      forced: input.force ?? false,
      head_at_launch: new Git(profile.cwd, context.env).head(),
      warm_until_at_launch: warmUntil(base),
    } as const;

    const specs = await launch(opened, {
      submissions() {
        const name = input.name ?? freeName(run, base.name);
        const taken = existingName(run, name);
        if (taken) throw nameTaken(taken, `Choose another, or use \`forks continue ${taken}\`.`);
        return [
          {
            spec: { ...common, name },
            brief,
            prompt: frameTask(run, 'fork', { name, worktree: null }, brief),
          },
        ];
      },
      beforeStart() {
        if (drift.length > 0 || changes.length > 0) forgetProof(run, base.name);
      },
    });
    return launchReply(opened, specs, input, [...changes, ...briefWarnings(brief)]);
  },
});

function forkableBase({ run, entries }: OpenRun, name: string): Base {
  const base = selectBase(run, name);
  const status = base.head && !base.expired ? 'ready' : baseStatus(base, entries.read().entries);
  const hint = `Use \`forks train ${base.name} --retrain\`.`;
  if (status === 'expired')
    throw new ForksError('base_expired', `${base.name} has been expired.`, hint);
  if (status === 'failed') {
    throw new ForksError('base_failed', `The training of ${base.name} did not succeed.`, hint);
  }
  return base;
}

function freeName(run: Run, base: string): string {
  for (let number = 1; ; number++) {
    const name = `${base.slice(0, MAX_NAME_LENGTH - 8)}-${number}`;
    if (existingName(run, name) === null) return name;
  }
}

/** A hit under other circumstances says nothing about these forks, so one must go first. */
function forgetProof(run: Run, name: string): void {
  updateBase(run, name, (base) => ({ ...base, warmth: { ...base.warmth, hit_at: null } }));
}
