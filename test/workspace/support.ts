import { execSync } from 'node:child_process';
import { join } from 'node:path';
import * as v from 'valibot';
import { Run } from '../../registry/run.ts';
import { JobSettingsSchema } from '../../registry/settings.ts';
import { createScratch } from '../../simulator/scratch.ts';
import { billingFor } from '../../supervisor/bases/billing.ts';
import { enqueue } from '../../supervisor/plan/submit.ts';
import { describeWork } from '../../workspace/describe.ts';
import { ForkBranch } from '../../workspace/fork-branch.ts';
import { Git } from '../../workspace/git.ts';
import { prepareWorktree } from '../../workspace/prepare/fork-worktree.ts';
import { commitLeftovers } from '../../workspace/save.ts';

/** A repository and a run, in which the test plays both the supervisor and the agent. */
export async function createRepository(t) {
  const scratch = await createScratch(process.env);
  t.after(() => scratch.close());
  scratch.commit({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  const run = new Run(join(scratch.repo, '.forks/default'));
  run.create();
  const shellIn = (cwd) => (command) =>
    execSync(command, { cwd, env: scratch.env, encoding: 'utf8', stdio: 'pipe' });

  function job(name, after = [], { settings = {}, ...fields } = {}) {
    // Where release 0.1 put them, so that its worktrees stay tested.
    const path = run.path('worktrees', name);
    const branch = `forks/test/${name}`;
    const from = scratch.git('rev-parse', 'HEAD');
    const worktree = { path, branch, repo: scratch.repo, from, subfolder: '' };
    const given = {
      ...{ name, base: 'api', kind: 'fork', driver: 'claude', worktree, after, parents: after },
      ...{ cause: { type: 'task', with_results: [] }, ...fields },
      settings: v.parse(JobSettingsSchema, settings),
      billing: billingFor({ driver: 'claude', cwd: scratch.repo }, scratch.env),
    };
    const [spec] = enqueue(run, [{ spec: given, brief: '' }], () => 'nobody');
    const fork = (env = scratch.env) => ForkBranch.named(run, name, new Git(path, env));
    const self = {
      ...worktree,
      fork,
      warnings: async () => (await prepareWorktree(fork(), spec)).warnings,
      prepare: async (env) => (await prepareWorktree(fork(env), spec)).needsSetup,
      shell: shellIn(path),
      /** Runs a command as a setup or a check. */
      async step(command) {
        await fork().generated.beforeStep(command);
        self.shell(command);
        await fork().generated.afterStep(command);
      },
      async finish() {
        await commitLeftovers(fork(), spec.job, []);
        return describeWork(fork(), spec);
      },
      async does(command) {
        await self.prepare();
        self.shell(command);
        return self.finish();
      },
    };
    return self;
  }
  return { ...scratch, run, job, shell: shellIn(scratch.repo) };
}
