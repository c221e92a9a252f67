import * as v from 'valibot';
import { type Base, updateBase } from '../registry/bases.ts';
import { flag } from '../registry/fields.ts';
import type { LockedRun } from '../registry/lock.ts';
import { NameSchema } from '../registry/names.ts';
import { selectBase } from '../registry/select.ts';
import { ISOLATION_FLAGS, JOB_FLAGS, WORK_FLAGS } from '../registry/settings.ts';
import { forkSubmission } from '../supervisor/plan/forks.ts';
import { Planner } from '../supervisor/plan/planner.ts';
import { planWorktrees } from '../supervisor/plan/worktrees.ts';
import { ForksError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { BRIEF_FLAGS, briefWarnings } from './input/brief.ts';
import { PreviewSchema, preview } from './launching/fork-preview.ts';
import { selectTasks } from './launching/fork-selection.ts';
import {
  LAUNCH_FLAGS,
  type Launched,
  LaunchReplySchema,
  launch,
  launchReply,
} from './launching/launch.ts';
import { assertSendable } from './launching/remote.ts';
import { readTasks, TASK_FLAGS } from './tasks/input.ts';
import { atRow } from './tasks/task.ts';
import { baseStatus } from './views/base.ts';

export const fork = defineCommand({
  name: 'fork',
  group: 'Launch',
  summary: 'Start one task or many from a base, which they read from the prompt cache',
  effect: 'write',
  positionals: ['base', 'name'],
  input: {
    base: v.pipe(NameSchema, v.description('The base to fork')),
    name: v.optional(
      v.pipe(
        NameSchema,
        v.description('A name for the fork (default: BASE-1, BASE-2, …); with --tasks, a prefix'),
      ),
    ),
    ...BRIEF_FLAGS,
    ...TASK_FLAGS,
    dry_run: v.optional(flag('Check everything and show what would start, but start nothing')),
    redo: v.optional(flag('Start again the tasks that did not end ok')),
    force: v.optional(flag('Go ahead although the base has drifted')),
    ...LAUNCH_FLAGS,
    ...JOB_FLAGS,
    ...WORK_FLAGS,
    ...ISOLATION_FLAGS,
  },
  output: v.union([LaunchReplySchema, PreviewSchema]),
  examples: [
    `fork api auth-review --prompt 'Review src/auth.ts'`,
    'fork api --brief task.md --wait',
    `fork api --tasks files.txt --prompt 'Convert {line} to TypeScript' --worktree --check 'npm test'`,
    'fork api --tasks briefs/ --dry-run',
  ],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const { tasks, warnings: listWarnings } = await readTasks(input, context);
    const base = forkableBase(opened, input.base);
    const planner = new Planner(opened, { ...base, source: base }, input);
    // The command's own flags first, so that no row is blamed for them.
    planner.settingsWith({});
    for (const task of tasks)
      atRow(task.where, () => planner.settingsWith(task.settings, task.images));
    const needsWorktrees = planner.allSettings.some(({ worktree }) => worktree);
    const worktrees = needsWorktrees ? await planWorktrees(opened, base) : null;
    await assertSendable(opened, base.profile, planner.allSettings);
    const longest = tasks.reduce((a, b) => (b.prompt.length > a.prompt.length ? b : a));
    const warnings = [
      ...planner.warnings,
      ...(worktrees?.warnings ?? []),
      ...listWarnings,
      ...briefWarnings(longest.prompt),
    ];
    const select = () => selectTasks(run, base.name, tasks, input.redo ?? false);
    if (input.dry_run) {
      const { mayMissCache } = planner;
      return { data: preview(opened, base, select(), { mayMissCache, warnings }) };
    }

    let skipped: Launched[] = [];
    const specs = await launch(opened, {
      submissions() {
        const selection = select();
        skipped = selection.skipped;
        return selection.due.map((task) => forkSubmission(planner, worktrees, task));
      },
      beforeStart(locked) {
        if (planner.mayMissCache) forgetProof(locked, base.name);
      },
    });
    return launchReply(opened, specs, input, warnings, skipped);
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

/** A hit under other circumstances says nothing about these forks, so one must go first. */
function forgetProof(run: LockedRun, name: string): void {
  updateBase(run, name, (base) => ({ ...base, warmth: { ...base.warmth, hit_at: null } }));
}
