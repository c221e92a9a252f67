import * as v from 'valibot';
import { flag } from '../registry/fields.ts';
import { JobPatternSchema } from '../registry/names.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { planRedo, type Redo, type RedoFlags } from '../supervisor/plan/redo.ts';
import { noticeOutsideMerges } from '../workspace/merge/outside-merges.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { ANSWER_SCHEMA_FLAG, readAnswerSchema } from './input/answer-schema.ts';
import { forgetProof, forkableBase } from './launching/forkable.ts';
import { LAUNCH_FLAGS, LaunchReplySchema, launch, launchReply } from './launching/launch.ts';
import { selectRedos, stillDue } from './launching/redo-selection.ts';
import { assertSendable, notRemotely } from './launching/remote.ts';

export const redo = defineCommand({
  name: 'redo',
  group: 'Launch',
  summary: 'Start again the forks that failed, with their saved briefs and settings',
  effect: 'write',
  positionals: ['names'],
  input: {
    names: v.optional(
      v.pipe(v.array(JobPatternSchema), v.description('Forks, or patterns with * (default: all)')),
    ),
    unchanged: v.optional(flag('Also the worktree forks that ended ok but changed nothing')),
    force: v.optional(flag('Go ahead although the base has drifted')),
    ...ANSWER_SCHEMA_FLAG,
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    check: WORK_FLAGS.check,
    setup: WORK_FLAGS.setup,
    retries: WORK_FLAGS.retries,
    remote: WORK_FLAGS.remote,
    ...ISOLATION_FLAGS,
  },
  output: LaunchReplySchema,
  examples: ['redo', `redo 'fix-*' --unchanged --max-minutes 30 --wait`],

  async run(input, context) {
    const opened = await openRun(input, context);
    noticeOutsideMerges(opened.run, context.env);
    const { names = [], unchanged = false } = input;
    const { due, skipped, warnings } = selectRedos(opened.run, names, unchanged);
    if (due.length === 0) {
      return launchReply(opened, [], input, ['There is nothing to redo.', ...warnings], skipped);
    }

    const answerSchema = await readAnswerSchema(input.answer_schema, context);
    const plans = await planEachBase(opened, due, { ...input, answerSchema });
    const submissions = plans.flatMap((plan) => plan.submissions);
    const specs = await launch(opened, {
      submissions: (locked) => stillDue(locked, due, submissions),
      beforeStart(locked) {
        for (const { base, mayMissCache } of plans) if (mayMissCache) forgetProof(locked, base);
      },
    });
    const notices = new Set([...warnings, ...plans.flatMap((plan) => plan.warnings)]);
    return launchReply(opened, specs, input, [...notices], skipped);
  },
});

async function planEachBase(opened: OpenRun, due: Redo[], flags: RedoFlags) {
  const plans = [];
  for (const name of new Set(due.map(({ asked }) => asked.base))) {
    const base = forkableBase(opened, name);
    const redos = due.filter(({ asked }) => asked.base === name);
    const plan = await planRedo(opened, base, redos, flags);
    const specs = plan.submissions.map(({ spec }) => spec);
    const stranded = specs.find(({ settings, worktree }) => settings.remote && !worktree);
    if (stranded) {
      throw notRemotely(
        `${stranded.name} has no worktree, so a worker's changes could not come back.`,
      );
    }
    await assertSendable(
      opened,
      base.profile,
      specs.map(({ settings }) => settings),
    );
    plans.push({ ...plan, base: name });
  }
  return plans;
}
