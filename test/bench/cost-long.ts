// What 12 tasks of 25 turns cost on 90,000 tokens of code, training included, beside fresh sessions
// that are told exactly which files to read.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { bash } from '../support/project.ts';
import { claude, dollars, forEachTask, inProject } from './cost-support.ts';

const MODULES = ['orders', 'billing', 'search'];
const FILES_PER_MODULE = 10;
const FILE_TOKENS = 3000;
const TASKS = Array.from({ length: 12 }, (_, id) => ({ id, module: MODULES[id % MODULES.length] }));
const PROMPT = 'Task {id}: fix the failing tests of {module}.';

/** All turns but the last run a command, which makes about 42,000 tokens in all. */
const TURNS = 25;
const OUTPUT_TOKENS = 1600;
const REMARK_TOKENS = 100;
const REVIEW_READS = 2;

const SOURCES = MODULES.flatMap((module) =>
  numbers(FILES_PER_MODULE).map((number) => `src/${module}/part${number}.ts`),
);
const FILES = Object.fromEntries([
  ['README.md', '# Shop\n'],
  ...SOURCES.map((path) => [path, code(FILE_TOKENS)]),
  ...numbers(TURNS - 1).map((turn) => [`logs/${turn}.txt`, code(OUTPUT_TOKENS)]),
]);

const CASES = [
  {
    name: 'One of three modules',
    needs: ({ module }) => SOURCES.filter((path) => path.startsWith(`src/${module}/`)),
    train: ['--files', 'README.md'],
    fork: ['--context', 'src/{module}/**'],
  },
  {
    name: 'Everything',
    needs: () => SOURCES,
    train: ['--files', 'src/**'],
    fork: [],
  },
];

export async function longTaskBenchmark() {
  const rows = [];
  for (const scenario of CASES) {
    const fresh = await inProject((project) => freshSessions(project, scenario, 'in turn'), FILES);
    const quick = await inProject((project) => freshSessions(project, scenario, 'at once'), FILES);
    for (const flags of [[], ['--pin']]) {
      const usd = await inProject((project) => withForks(project, scenario, flags), FILES);
      const used = [scenario.fork[0] ?? scenario.train[0], ...flags].map((flag) => `\`${flag}\``);
      rows.push([
        scenario.name,
        used.join(' '),
        dollars(usd),
        dollars(fresh),
        (usd / fresh).toFixed(2),
        `${dollars(quick)} (${(usd / quick).toFixed(2)})`,
      ]);
    }
  }
  const comparison = ['Fresh sessions', 'forks / fresh', 'Fresh, reading at once'];
  return { header: ['Each task needs', 'Flags', 'forks', ...comparison], rows };
}

/** One such task with a patch of 3,000 tokens, and a reviewer that reads two files before its verdict. */
export function reviewBenchmark() {
  const verdict = JSON.stringify({ approve: true, reason: 'It is sound. '.repeat(30) });
  const reviewReply = (step) => (step < REVIEW_READS ? workReply(step) : { text: verdict });
  return inProject(async (project) => {
    project.world.script = ({ prompt, step }) => {
      if (prompt.includes('<criteria>')) return reviewReply(step);
      return taskOf(prompt) ? workReply(step) : undefined;
    };
    await project.ok('train', 'shop', '--files', 'src/**', '--wait');
    const patch = ['--worktree', '--keep-generated', '--setup', `cp ${SOURCES[0]} new.ts`];
    const task = ['--prompt', 'Task 0: fix the tests.', '--review', 'No test is weakened.'];
    await project.ok('fork', 'shop', 'fix', ...task, ...patch, '--wait');
    const [work, review] = ['fix.1', 'fix.2'].map((job) => project.record(job, 'result'));
    assert.deepEqual([work.turns, work.files_changed], [TURNS, ['new.ts']]);
    const share = `${Math.round((100 * review.cost_usd) / work.cost_usd)}%`;
    return {
      header: ['Task', 'Its review', 'Adds'],
      rows: [[dollars(work.cost_usd), dollars(review.cost_usd), share]],
    };
  }, FILES);
}

async function withForks(project, { train, fork }, flags) {
  project.world.script = ({ prompt, step }) => (taskOf(prompt) ? workReply(step) : undefined);
  await project.ok('train', 'shop', ...train, ...flags, '--wait');
  const list = ['--tasks', '-', '--prompt', PROMPT, ...fork, '--wait'];
  await project.exits(0, ['fork', 'shop', ...list], { input: JSON.stringify(TASKS) });

  const usage = await project.ok('usage');
  assert.equal(usage.cache.hit, TASKS.length);
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  assertWorked(project, () => 0);
  return project.world.billedUsd();
}

/** They use the 5-minute cache, which is the cheaper one for a session that never pauses. */
async function freshSessions(project, { needs }, pace) {
  const read = (path) => ({ name: 'Read', input: { file_path: join(project.repo, path) } });
  const readings = (task) =>
    pace === 'at once' ? [needs(task).map(read)] : needs(task).map((path) => [read(path)]);
  project.world.script = ({ prompt, step }) => {
    const turns = readings(taskOf(prompt));
    return step < turns.length ? { tools: turns[step] } : workReply(step - turns.length);
  };
  await forEachTask(TASKS, (task) => {
    const brief = PROMPT.replace('{id}', task.id).replace('{module}', task.module);
    return claude(project, { prompt: `${brief} Read ${needs(task).join(', ')}.`, ttl: '5m' });
  });
  assertWorked(project, (task) => readings(task).length);
  return project.world.billedUsd();
}

function workReply(step) {
  const tools = step < TURNS - 1 ? [bash(`cat logs/${step}.txt`)] : undefined;
  return { fillerTokens: REMARK_TOKENS, tools };
}

/** A command that was denied, or a file that was cut short, would make a side look cheap. */
function assertWorked({ world }, readingTurns) {
  for (const task of TASKS) {
    const charges = world.charges.filter(({ prompt }) => taskOf(prompt) === task);
    assert.equal(charges.length, readingTurns(task) + TURNS);
    const results = charges.flatMap(({ toolResults }) => toolResults);
    assert.ok(results.length >= TURNS - 1);
    assert.ok(results.every((text) => text.length > OUTPUT_TOKENS * 2.45));
  }
}

function taskOf(prompt) {
  return TASKS[prompt.match(/Task (\d+):/)?.[1]];
}

/** Lines of 40 characters, which are 16 simulated tokens. */
function code(tokens) {
  const line = (number) => `export const value${number} = compute();`.padEnd(39, '/');
  return `${numbers(Math.round(tokens / 16))
    .map(line)
    .join('\n')}\n`;
}

function numbers(count) {
  return Array.from({ length: count }, (_, index) => index);
}
