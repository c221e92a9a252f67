import * as v from 'valibot';
import { readBase } from '../registry/bases.ts';
import { droppedTest, markDropped, unmarkDropped } from '../registry/dropped.ts';
import { flag } from '../registry/fields.ts';
import { readLanding } from '../registry/landing.ts';
import { JobPatternSchema } from '../registry/names.ts';
import { forkNames, selectNames } from '../registry/select.ts';
import { upgradeRun } from '../supervisor/upgrade.ts';
import { usageError } from '../system/errors.ts';
import { someOf } from '../system/text.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';

export const drop = defineCommand({
  name: 'drop',
  group: 'Land',
  summary: 'Take forks out of `merge --all`, `redo` and the next rebuild; nothing is deleted',
  effect: 'write',
  positionals: ['names'],
  input: {
    names: v.pipe(
      v.array(JobPatternSchema),
      v.nonEmpty('name a fork'),
      v.description('The forks; those that come after them go too'),
    ),
    undo: v.optional(flag('Bring them back')),
  },
  output: v.object({
    /** The forks that this call has taken out, or with `--undo` brought back. */
    forks: v.array(v.string()),
    omitted: v.optional(v.number()),
    undone: v.optional(v.literal(true)),
    warnings: v.optional(v.array(v.string())),
    next: v.nullable(v.string()),
  }),
  examples: ['drop fix-auth', `drop --undo 'fix-*'`],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const names = selectNames(run, input.names, 'whole', { withDropped: true });
    const base = names.find((name) => readBase(run, name));
    if (base) throw usageError('drop', `${base} is a base, and only forks can be dropped.`);
    await upgradeRun(run, context.env);

    const all = forkNames(run);
    const before = new Set(all.filter(droppedTest(run)));
    for (const name of names) (input.undo ? unmarkDropped : markDropped)(run, name);
    const isDropped = droppedTest(run);
    const changed = all.filter((name) => isDropped(name) !== before.has(name));
    const landed = changed.filter((name) => readLanding(run, name)?.state === 'merged');
    const held = names.filter(isDropped);
    const warnings = input.undo
      ? held.length > 0 && `These stay out, as they come after a dropped fork: ${someOf(held)}.`
      : landed.length > 0 &&
        `These have landed, and stay there until \`merge --rebuild\`: ${someOf(landed)}.`;
    const forks = opened.budget().take(changed);
    return {
      data: {
        forks,
        omitted: changed.length - forks.length || undefined,
        undone: input.undo || undefined,
        warnings: warnings ? [warnings] : undefined,
        next: null,
      },
    };
  },
});
