// `fork --pool` and a batch merge, beside the shell loop that they replace.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Forks } from './runners/forks.ts';
import { elapsedMs } from './timing.ts';

const FILES = 3000;
const AT_ONCE = 4;
const SETUP = 'sleep 3; mkdir -p node_modules; touch node_modules/dep; echo >> "$HOME/setups"';
const AGENT = 'echo done > "task-$FORKS_NAME.txt"';
const CHECK = 'test -e node_modules/dep';

/** Git can fail when two commands change the list of worktrees at once, hence the lock. */
const LOOP_TASK = `set -e
export FORKS_NAME=$1
folder=$HOME/loop/$1
flock "$HOME/lock" git worktree add --quiet --no-checkout -b "loop/$1" "$folder"
cd "$folder"
git reset --quiet --hard
${SETUP}
${AGENT}
${CHECK}
git add --all
git commit --quiet --message "Task $1"
`;

export async function poolBenchmark(count, hasPeer) {
  const pool = await measure(count, withForks);
  const loop = hasPeer ? await measure(count, withLoop) : null;
  const row = (title, show) => [title, show(pool), loop ? show(loop) : '–'];
  const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
  const rows = [
    row('Time', ({ ms }) => seconds(ms)),
    row('Of that, landing', ({ landingMs }) => seconds(landingMs)),
    row('Setups', ({ setups }) => setups),
    row('Worktrees at the end', ({ worktrees }) => worktrees),
  ];
  if (loop) rows.push(row('Ratio to the loop', ({ ms }) => (ms / loop.ms).toFixed(2)));
  return { header: ['Measure', 'forks', 'Shell loop'], rows };
}

function measure(count, approach) {
  return Forks.use(async (runner) => {
    const sources = Array.from({ length: FILES }, (_, index) => [
      `src/${index % 60}/${index}.js`,
      `export default ${index};\n`,
    ]);
    runner.commit({ ...Object.fromEntries(sources), '.gitignore': 'node_modules\n' });
    const tasks = join(runner.root, 'tasks.txt');
    writeFileSync(tasks, Array.from({ length: count }, (_, index) => `${index + 1}\n`).join(''));
    const { work, land } = await approach(runner, tasks);
    const workMs = await elapsedMs(work);
    const landingMs = await elapsedMs(land);

    const landed = runner.git('ls-files', 'task-*').split('\n').length;
    if (landed !== count) throw new Error(`Only ${landed} of ${count} tasks landed.`);
    return {
      ms: workMs + landingMs,
      landingMs,
      setups: readFileSync(join(runner.home, 'setups'), 'utf8').length,
      worktrees: runner.git('worktree', 'list').split('\n').length - 1,
    };
  });
}

async function withForks(runner, tasks) {
  await runner.setCap(AT_ONCE);
  runner.setTask(AGENT);
  const flags = ['--pool', '--setup', SETUP, '--check', CHECK, '--force', '--wait'];
  return {
    work: () => runner.call('fork', 'api', '--tasks', tasks, '--prompt', 'Do {line}.', ...flags),
    land: () => runner.call('merge', '--all', '--squash', '--batch', '--check', CHECK),
  };
}

function withLoop(runner, tasks) {
  mkdirSync(join(runner.home, 'loop'));
  writeFileSync(join(runner.home, 'loop.sh'), LOOP_TASK);
  const shell = (script) => runner.exec('sh', ['-ec', script, 'sh', tasks]);
  return {
    work: () => shell(`xargs -P ${AT_ONCE} -n 1 sh "$HOME/loop.sh" < "$1"`),
    land: () => shell('for task in $(cat "$1"); do git cherry-pick "loop/$task"; done'),
  };
}
