import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { act } from '../support/project.ts';
import { until } from '../support/until.ts';

/** Starts a stand-in fork by way of `launch`, and returns what lets it finish. */
export async function heldFork(project, launch, name) {
  const release = join(project.root, name);
  await launch({ base: 'api', name, prompt: act('respond', { untilFile: release }, 'result') });
  return async () => {
    writeFileSync(release, '');
    await until(() => project.record(`${name}.1`, 'result'));
  };
}

export function jobsOf({ results }) {
  return results.map(({ job }) => job);
}
