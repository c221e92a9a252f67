import assert from 'node:assert/strict';
import { test } from 'node:test';
import { killAndAwait, untilNoSupervisor, untilResponding } from './support/jobs.ts';
import { bash, createProject, filler, write } from './support/project.ts';
import { countWorktrees, filesOn } from './support/worktrees.ts';

const MODULES = Array.from({ length: 20 }, (_, index) => `m${String(index).padStart(2, '0')}`);
const CARELESS = 'm03';
const INTERRUPTED = 'm09';
/** Both of these also rewrite the same line of the index. */
const RIVALS = ['m05', 'm15'];

const PACKAGE = { name: 'sample', version: '1.0.0' };
const SCRIPTS = {
  postinstall: 'touch installed',
  test: "test -e installed && ! grep -rn -e ': any' -e '^<<<<<<<' src INDEX",
};
const FILES = {
  ...Object.fromEntries(MODULES.map((name) => [`src/${name}.js`, `export const ${name} = 1;\n`])),
  INDEX: 'typed:\n',
  '.gitignore': 'installed\nnode_modules\n',
  '.npmrc': 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n',
  'package.json': JSON.stringify({ ...PACKAGE, scripts: SCRIPTS }),
  'package-lock.json': JSON.stringify({
    ...PACKAGE,
    lockfileVersion: 3,
    packages: { '': PACKAGE },
  }),
};

const typed = (name, type) => write(`src/${name}.ts`, `export const ${name}: ${type} = 1;\n`);
const listing = (...names) => bash(`echo 'typed: ${names.join(' ')}' > INDEX`);

/** The simulated model: it goes by what forks tells it, as a real one would. */
function model({ prompt, step }) {
  if (step > 0) return { text: 'Done' };
  const broken = prompt.match(/src\/(m\d+)\.ts:1:.*: any/)?.[1];
  if (broken) return { tools: [bash(`rm src/${broken}.ts`), typed(broken, 'number')] };
  if (/in conflict:\s+INDEX\n/.test(prompt)) return { tools: [listing(...RIVALS)] };

  const name = prompt.match(/Convert src\/(m\d+)\.js to TypeScript/)?.[1];
  if (!name) return undefined;
  const tools = [bash(`rm src/${name}.js`), typed(name, name === CARELESS ? 'any' : 'number')];
  if (RIVALS.includes(name)) tools.push(listing(name));
  return { tools, gate: name === INTERRUPTED ? 'killed' : undefined };
}

test('a list of 20 files becomes one merged, tested branch', async (t) => {
  const project = await createProject(t, FILES);
  const head = project.git('rev-parse', 'HEAD');
  project.world.script = model;
  await project.ok('train', 'api', '--prompt', filler(30_000));

  const tasks = ['--tasks', '-', '--prompt', 'Convert {line} to TypeScript'];
  const work = ['--worktree', '--setup', 'npm ci', '--check', 'npm test', '--retries', '1'];
  const input = project.git('ls-files', 'src/*.js');
  const { jobs } = await project.exits(0, ['fork', 'api', ...tasks, ...work], { input });
  const forkOf = (name) => jobs[MODULES.indexOf(name)];

  const { job: interrupted } = forkOf(INTERRUPTED);
  await untilResponding(project, interrupted);
  await killAndAwait(project.record(interrupted, 'heartbeat').supervisor_pid);
  project.world.openGate('killed');
  await project.ok('wait', '--all');
  const careless = forkOf(CARELESS).name;
  assert.equal(project.record(`${careless}.1`, 'result').reason, 'check_failed');
  assert.equal(project.record(`${careless}.2`, 'result').status, 'ok');

  const merge = ['merge', '--all', '--into', 'typescript', '--check', 'npm test'];
  const first = await project.exits(4, merge);
  const [{ name: rival, reason, files }] = first.left_out;
  assert.deepEqual([first.merged.length, reason, files], [19, 'conflict', ['INDEX']]);
  const second = await project.ok(...merge, '--resolve');
  assert.deepEqual(second.merged, [{ name: rival, commit: second.commit, resolved: true }]);

  const sources = filesOn(project, 'typescript').filter((file) => file.startsWith('src/'));
  assert.deepEqual(
    sources,
    MODULES.map((name) => `src/${name}.ts`),
  );
  assert.equal(project.git('show', 'typescript:INDEX'), 'typed: m05 m15');
  assert.match(project.git('show', `typescript:src/${CARELESS}.ts`), /: number/);

  const { removed, kept } = await project.ok('clean');
  assert.deepEqual([removed.length, kept, countWorktrees(project)], [20, [], 1]);
  assert.equal(project.git('branch', '--format=%(refname:short)'), 'main\ntypescript');
  assert.equal(project.git('rev-parse', 'HEAD'), head);
  assert.equal(project.git('status', '--porcelain'), '');

  const usage = await project.ok('usage');
  assert.deepEqual(usage.cache, { hit: 20, partial: 0, miss: 0 });
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  // A fork that resolves a conflict is told the other's task.
  const conversions = project.world.charges.filter(
    ({ prompt, step }) => step === 0 && /Convert src/.test(prompt) && !/in conflict:/.test(prompt),
  );
  assert.equal(conversions.length, 20, 'no task was paid for twice');
  await untilNoSupervisor(project);
});
