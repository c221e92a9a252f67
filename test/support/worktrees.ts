import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Run } from '../../registry/run.ts';
import { worktreesFolder } from '../../registry/worktree-places.ts';
import { runLabel } from '../../supervisor/plan/worktrees.ts';
import { act } from './project.ts';
import { until } from './until.ts';

/** A prompt on which the stand-in runs a shell command in its folder, and succeeds. */
export function doing(command) {
  return act('respond', { shell: command }, 'result');
}

/** Starts a worktree fork of the stand-in that runs a shell command. */
export function forkDoing(project, name, command, ...flags) {
  return project.ok('fork', 'api', name, '--worktree', '--prompt', doing(command), ...flags);
}

/** Starts one for each entry, in order, and waits for them all. */
export async function forksDoing(project, commands) {
  for (const [name, entry] of Object.entries(commands)) {
    await forkDoing(project, name, ...[entry].flat());
  }
  return (await project.forks(['wait', '--all'])).reply;
}

export function branchOf(project, name) {
  return project.record(`${name}.1`, 'spec').worktree.branch;
}

export function inWorktree(project, name, file = '') {
  const path = project.record(`${name}.1`, 'spec')?.worktree.path;
  return join(path ?? plannedWorktree(project, name), file);
}

/** Where a fork that is not launched yet will work, for a prompt that names its own files. */
export function plannedWorktree(project, name, base = 'api') {
  const run = new Run(project.runDir);
  return join(worktreesFolder(run, project.repo, runLabel(run, base), project.env), name);
}

export function filesOn(project, branch) {
  return project.git('ls-tree', '-r', '--name-only', branch).split('\n');
}

export function countWorktrees(project) {
  return project.git('worktree', 'list').split('\n').length;
}

export function namesOf(entries) {
  return entries.map(({ name }) => name);
}

export function reasonsOf(entries) {
  return Object.fromEntries(entries.map(({ name, reason }) => [name, reason]));
}

export function untilPidIn(file) {
  return until(() => existsSync(file) && Number(readFileSync(file, 'utf8')));
}

/** A prompt on which the stand-in writes files with its editing tool, and succeeds. */
export function editing(files) {
  const calls = Object.entries(files).flatMap(([file_path, text]) => {
    const content = [{ type: 'tool_use', name: 'Write', input: { file_path } }];
    const message = { id: 'msg_1', model: 'claude-sonnet-5-6', content };
    const shell = `mkdir -p $(dirname ${file_path}) && echo ${text} > ${file_path}`;
    return [{ print: { type: 'assistant', message } }, { shell }];
  });
  return act('respond', ...calls, 'result');
}

/** Has the stand-in run this command when `--resolve` tells it of a conflict. */
export function onConflict(project, command) {
  mkdirSync(join(project.runDir, 'templates'), { recursive: true });
  writeFileSync(join(project.runDir, 'templates/resolve-conflict.md'), `Mend. ${doing(command)}`);
}

export function continueDoing(project, name, command, ...flags) {
  return project.ok('continue', name, '--prompt', doing(command), '--wait', ...flags);
}
