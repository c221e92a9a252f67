import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { isSandboxed } from '../../drivers/catalog.ts';
import { scrub } from '../../drivers/environment.ts';
import { existingFolder } from '../../supervisor/plan/checks.ts';
import { platform } from '../../system/processes/current.ts';
import { takeSlot } from '../../workspace/clean/slots.ts';
import type { ForkBranch } from '../../workspace/fork-branch.ts';
import { restoreWorktree } from '../../workspace/prepare/fork-worktree.ts';
import { jobVariables, withoutJobVariables } from '../../workspace/variables.ts';
import type { OpenRun } from '../core/open-run.ts';
import { branchesOf } from '../input/select-branch.ts';

/** Where a person can work on a pooled fork. Mark it as open first, or it could lose the slot again. */
export async function pooledFolder(opened: OpenRun, name: string): Promise<string> {
  const present = () => {
    const [fork] = branchesOf(opened, [name]);
    if (!fork) throw new Error(`${name} has no worktree.`);
    return fork;
  };
  await takeSlot(present());
  const fork = present();
  const cwd = join(fork.worktree.path, fork.worktree.subfolder);
  if (!fork.hasFolder())
    await restoreWorktree(fork, (setup) => runOnTerminal(fork, setup, cwd, opened.context.env));
  return existingFolder(cwd);
}

/** Like the agent that follows, it is the person's to watch and to end. Returns whether it passed. */
async function runOnTerminal(
  { fork }: ForkBranch,
  command: string,
  cwd: string,
  callersEnv: NodeJS.ProcessEnv,
): Promise<boolean> {
  // It could run what the fork wrote, and there is no sandbox here.
  if (isSandboxed(fork.latest)) return false;
  const own = jobVariables({ name: fork.name, task: fork.fields, slot: 0 });
  const env = { ...withoutJobVariables(scrub(callersEnv)), ...own, PWD: cwd };
  const { file, args } = platform.shell(command);
  const [code]: unknown[] = await once(spawn(file, args, { cwd, env, stdio: 'inherit' }), 'exit');
  return code === 0;
}
