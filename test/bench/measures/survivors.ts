import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../../support/project.ts';

/** The shell is the namespace's first process, because it reaps orphans and Node does not. */
const ISOLATION = [
  '--pid',
  '--fork',
  '--kill-child',
  '--mount-proc',
  'sh',
  '-c',
  '"$@"; exit',
  'sh',
];

export const survivors = {
  async run({ label }) {
    const script = [process.execPath, '--import=tsx', join(ROOT, 'test/bench/kill.ts'), label];
    const [file, ...args] = [...pidNamespace(), ...script];
    return JSON.parse((await promisify(execFile)(file, args, { cwd: ROOT })).stdout);
  },
  rows: [
    {
      title: 'Survivors of `kill`, of 5 shapes',
      figure: (shapes) => shapes.length,
      show: String,
    },
  ],
};

/** The words that run a command in a pid namespace, or none if none can be made. */
export function pidNamespace() {
  const ways = [ISOLATION, ['--map-root-user', ...ISOLATION]];
  const flags = ways.find((way) => spawnSync('unshare', [...way, 'true']).status === 0);
  return flags ? ['unshare', ...flags] : [];
}
