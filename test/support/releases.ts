import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './project.ts';

/** Options for a test that needs this commit. */
export function withHistory(commit) {
  const hasHistory = spawnSync('git', ['cat-file', '-e', commit], { cwd: ROOT }).status === 0;
  return { skip: !hasHistory && `this copy has no git history with release ${commit}` };
}

/** Returns the path of the release's program. */
export function installRelease(commit, parent) {
  const folder = join(parent, 'release');
  mkdirSync(folder);
  const archive = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: 1e8 });
  execFileSync('tar', ['-x'], { cwd: folder, input: archive });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return join(folder, 'bin/forks.cjs');
}
