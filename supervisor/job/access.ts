import { basename, dirname } from 'node:path';
import type { Access } from '../../drivers/core/access.ts';
import { OVERRIDES, OWN_ENTRIES } from '../../registry/run.ts';
import type { Job } from './job.ts';

const FORBIDDEN_GIT = ['push', 'rebase', 'reset', 'clean'];
const WORKTREE_COMMANDS = ['mv', 'rm', 'mkdir', 'git mv', 'git rm', 'git add', 'git commit'];

/** The one decision of what a job may do. The user's own rules for the agent come on top. */
export function accessOf({ run, spec, start }: Job): Access {
  const { worktree, settings } = spec;
  const isWork = spec.kind === 'fork' || spec.kind === 'continue';
  // Other runs lie beside this one, and their configs name programs to run.
  const runs = basename(dirname(run.dir)) === '.forks' ? dirname(run.dir) : run.dir;
  return {
    readable: [start.lineage.profile.cwd],
    folder: isWork ? start.cwd : null,
    note: isWork ? run.notePath(spec.name) : null,
    guarded: worktree ? [runs, worktree.repo] : [runs],
    records: [...OWN_ENTRIES, ...OVERRIDES].map((entry) => run.path(entry)),
    commitsIn: worktree,
    commands: {
      exact: isWork && settings.check !== undefined ? [settings.check] : [],
      prefixes: worktree ? WORKTREE_COMMANDS : [],
    },
    forbiddenGit: FORBIDDEN_GIT,
  };
}
