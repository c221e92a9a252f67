import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DRIVERS } from '../../drivers/catalog.ts';
import type { Access, Sandbox } from '../../drivers/core/access.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { homeFolder } from '../../registry/known-runs.ts';
import { OVERRIDES, OWN_ENTRIES } from '../../registry/run.ts';
import { orNull } from '../../system/errors.ts';
import { isSecretPath, SECRETS_IN_HOME } from '../../system/secret-files.ts';
import { Git } from '../../workspace/git.ts';
import { knownAsOfMs } from '../packing/known.ts';
import { editsCheckout, type Job } from './job.ts';

export const FORBIDDEN_GIT = ['push', 'rebase', 'reset', 'clean', 'stash'];
const WORKTREE_COMMANDS = [
  ...['mv', 'rm', 'mkdir', 'touch'],
  ...['git mv', 'git rm', 'git add', 'git commit', 'git restore'],
];

/** An agent's settings can hold a key too. */
const SECRETS_OF_AGENTS = [
  '.credentials.json',
  '.claude.json',
  'settings.json',
  'auth.json',
  '.env',
];

/** The one decision of what a job may do. The user's own rules for the agent come on top. */
export function accessOf(job: Job, env: NodeJS.ProcessEnv): Access {
  const { run, spec, start } = job;
  const { worktree, settings } = spec;
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  const mayChange = isWork && !settings.read_only;
  const checks = mayChange && settings.check !== undefined ? [settings.check] : [];
  // Other runs lie beside this one, and their configs name programs to run.
  const runs = basename(dirname(run.dir)) === '.forks' ? dirname(run.dir) : run.dir;
  return {
    readable: [start.lineage.profile.cwd],
    folder: mayChange ? start.cwd : null,
    note: isWork ? run.notePath(spec.name) : null,
    guarded: worktree ? [runs, worktree.repo] : [runs],
    records: [...OWN_ENTRIES, ...OVERRIDES].map((entry) => run.path(entry)),
    commitsIn: mayChange && !settings.sandbox ? worktree : null,
    commands: {
      exact: checks,
      prefixes: [...checks.flatMap(partsOf), ...(mayChange && worktree ? WORKTREE_COMMANDS : [])],
    },
    forbiddenGit: FORBIDDEN_GIT,
    knownAsOfMs: editsCheckout(spec) ? knownAsOfMs(run, spec.reads_base ?? spec.base) : undefined,
    passedVariables: settings.pass_env ?? [],
    sandbox: settings.sandbox ? sandboxOf(job, env) : null,
  };
}

/** An agent judges each command of a chain by itself. Quotes could hide where one ends. */
function partsOf(command: string): string[] {
  if (/['"`(]/.test(command)) return [command];
  return command.split(/\s*(?:&&|\|\||;)\s*/).filter(Boolean);
}

function sandboxOf({ spec, start }: Job, env: NodeJS.ProcessEnv): Sandbox {
  const top = checkoutTop(start.cwd);
  const common = new Git(start.cwd, env).ask('rev-parse', '--git-common-dir');
  const secretPaths = [
    ...SECRETS_IN_HOME.map((entry) => join(homeFolder(env), entry)),
    ...DRIVERS.flatMap((driver) => SECRETS_OF_AGENTS.map((file) => join(driver.home(env), file))),
    ...(spec.worktree ? untrackedSecrets(spec.worktree.repo, env) : []),
  ];
  return {
    gitPaths: top && common ? [...new Set([join(top, '.git'), resolve(start.cwd, common)])] : [],
    secretPaths: secretPaths.filter((path) => existsSync(path)),
    hosts: spec.settings.allow_host ?? [],
  };
}

/** Such as the checkout's `.env`, which a worktree has only if it was given a copy. */
function untrackedSecrets(checkout: string, env: NodeJS.ProcessEnv): string[] {
  // With --directory, git does not walk folders such as node_modules.
  const listing = new Git(checkout, env).ask('ls-files', '-z', '--others', '--directory') ?? '';
  return listing
    .split('\0')
    .filter(isSecretPath)
    .map((path) => join(checkout, path))
    .filter((path) => orNull(() => lstatSync(path))?.isFile());
}
