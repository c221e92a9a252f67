import { join } from 'node:path';
import { monotonicSeconds } from '../../system/clock.ts';
import { awakeSecondsSince } from '../../system/processes/power.ts';
import type { Git } from '../git.ts';
import type { ProjectCommand } from '../project-command.ts';
import {
  type CheckFailure,
  type CommandOutput,
  type MergeCaller,
  MergeWorktree,
} from './merge-worktree.ts';

export interface CommitPlace {
  /** Git in the checkout that ignored files are copied from. */
  checkout: Git;
  commit: string;
  setup?: string;
  copy?: string[];
  /** Where in the worktree the commands run. */
  subfolder?: string;
  /** For the setup and the command together. */
  maxMinutes: number;
  spare?: string[];
  confinement?: ProjectCommand['confinement'];
}

export type RunAtCommit = { warnings: string[]; folder: string } & (
  | { setupFailure: CheckFailure; output: null }
  | { setupFailure: null; output: CommandOutput }
);

/** Runs a shell command in a worktree that is prepared, limited and swept as for a merge's check. */
export async function runAtCommit(
  caller: MergeCaller,
  command: string,
  given: CommitPlace,
): Promise<RunAtCommit> {
  const { checkout, commit, setup, copy = [], subfolder = '', maxMinutes, spare = [] } = given;
  await MergeWorktree.removeAbandoned(caller, checkout, spare);
  const worktree = new MergeWorktree(caller, checkout);
  const place = { subfolder, fork: null, confinement: given.confinement ?? null };
  try {
    const git = await worktree.prepareFrom(checkout, commit, copy);
    const shared = { warnings: [...worktree.warnings], folder: join(git.cwd, subfolder) };
    const startedAtS = monotonicSeconds();
    const setups =
      setup === undefined ? [] : [{ step: 'setup' as const, command: setup, ...place }];
    const setupFailure = await worktree.try(setups, { maxMinutes, spare });
    if (setupFailure) return { setupFailure, output: null, ...shared };
    const leftS = maxMinutes * 60 - awakeSecondsSince(startedAtS);
    const output = await worktree.capture({ step: 'check', command, ...place }, spare, leftS);
    return { setupFailure, output, ...shared };
  } finally {
    await worktree.remove(spare);
  }
}
