import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './project.ts';

/** The commits of 0.1 and 0.2. */
export const RELEASES = ['4f1c663', '8f59c86'];

export const skipWithoutHistory =
  spawnSync('git', ['cat-file', '-e', RELEASES[0]], { cwd: ROOT }).status !== 0 &&
  'this copy has no git history with the releases';

/** Returns the path of the release's program. */
export function installRelease(commit, parent) {
  const folder = join(parent, 'release');
  mkdirSync(folder);
  const archive = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: 1e8 });
  execFileSync('tar', ['-x'], { cwd: folder, input: archive });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return join(folder, 'bin/forks.cjs');
}
