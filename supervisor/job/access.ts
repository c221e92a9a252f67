import { type Access, FORBIDDEN_GIT, type Sandbox } from '../../drivers/core/access.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { OVERRIDES, OWN_ENTRIES } from '../../registry/run.ts';
import { isReview } from '../../registry/spec.ts';
import { CheckoutRoutes } from '../../workspace/checkout-routes.ts';
import { guardedFolders, type Place, sandboxOf } from '../../workspace/sandbox.ts';
import { knownAsOfMs } from '../packing/known.ts';
import { WORKTREE_COMMANDS } from '../plan/terms.ts';
import { editsCheckout, type Job } from './job.ts';

/** The one decision of what a job may do. The user's own rules for the agent come on top. */
export function accessOf(job: Job, env: NodeJS.ProcessEnv): Access {
  const { run, spec, start } = job;
  const { worktree, settings } = spec;
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  const mayChange = isWork && !settings.read_only;
  const checks = mayChange && settings.check !== undefined ? [settings.check] : [];
  const sandbox = settings.sandbox ? sandboxOfJob(job, env) : null;
  return {
    readable: [start.lineage.profile.cwd],
    folder: mayChange ? start.cwd : null,
    note: isWork && !isReview(spec) ? run.notePath(spec.name) : null,
    guarded: guardedFolders(placeOf(job)),
    records: [...OWN_ENTRIES, ...OVERRIDES].map((entry) => run.path(entry)),
    commitsIn: mayChange && !settings.sandbox ? worktree : null,
    commands: {
      exact: checks,
      prefixes: [...checks.flatMap(partsOf), ...(mayChange && worktree ? WORKTREE_COMMANDS : [])],
    },
    forbiddenGit: FORBIDDEN_GIT,
    knownAsOfMs: editsCheckout(spec) ? knownAsOfMs(run, spec.reads_base ?? spec.base) : undefined,
    passedVariables: settings.pass_env ?? [],
    sandbox,
  };
}

/** An agent judges each command of a chain by itself. Quotes could hide where one ends. */
function partsOf(command: string): string[] {
  if (/['"`(]/.test(command)) return [command];
  return command.split(/\s*(?:&&|\|\||;)\s*/).filter(Boolean);
}

export function placeOf({ run, spec, start }: Job): Place {
  return { run, cwd: start.cwd, checkout: spec.worktree?.repo ?? null };
}

/** Null for a job without a worktree. */
export function routesOf({ spec, start }: Job): CheckoutRoutes | null {
  const top = spec.worktree && checkoutTop(start.cwd);
  return spec.worktree && top ? new CheckoutRoutes(spec.worktree.repo, top) : null;
}

function sandboxOfJob(job: Job, env: NodeJS.ProcessEnv): Sandbox {
  const sandbox = sandboxOf(placeOf(job), job.spec.settings, env);
  return { ...sandbox, variables: { ...sandbox.variables, ...routesOf(job)?.toolVariables(env) } };
}
