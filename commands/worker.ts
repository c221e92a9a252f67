import { hostname } from 'node:os';
import * as v from 'valibot';
import { clusterOf } from '../cluster/setup.ts';
import { driverNamed } from '../drivers/catalog.ts';
import { locateAgent } from '../drivers/locate.ts';
import { mainCheckoutTop } from '../registry/checkout.ts';
import { text, whole } from '../registry/fields.ts';
import { BASE_FLAGS, CLUSTER_FLAGS, readSettings } from '../registry/settings.ts';
import { ForksError } from '../system/errors.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { baseFlagsOf } from './input/base-settings.ts';

export const worker = defineCommand({
  name: 'worker',
  group: 'Serve',
  summary: "Run other machines' remote forks in this clone, with this machine's agent and login",
  effect: 'write',
  ownsStdout: true,
  input: {
    ...CLUSTER_FLAGS,
    slots: v.optional(whole(1, 'Jobs that run here at once (default: --max-parallel of `init`)')),
    host: v.optional(text("The name that its jobs show (default: this machine's)")),
    binary: BASE_FLAGS.binary,
  },
  output: v.object({ host: v.string(), slots: v.number() }),
  examples: [
    'worker --temporal temporal.internal:7233 --exchange git@git.internal:x.git --slots 8',
  ],

  async run(input, context) {
    const { run } = await openRun(input, context);
    const settings = readSettings(run, input, baseFlagsOf(input, context));
    const cluster = clusterOf(settings);
    const repo = mainCheckoutTop(context.cwd);
    if (repo === null) {
      throw new ForksError(
        'not_a_repository',
        `A worker makes its worktrees in a clone, and ${context.cwd} is in none.`,
        'Clone the project, and start the worker there.',
      );
    }
    // A worker that can start nothing would take every job, only to give it back.
    locateAgent(driverNamed(settings.driver), settings.binary, context);
    const data = { host: input.host ?? hostname(), slots: input.slots ?? settings.max_parallel };
    const onReady = () => context.emit?.({ ok: true, ...data });
    const { serve } = await import('../cluster/worker.ts');
    const { binary, worktree_dir: worktreeDir } = settings;
    await serve({ ...data, cluster, repo, binary, worktreeDir, env: context.env, onReady });
    return { data };
  },
});
