// What 20 one-request tasks cost on a 100,000-token base: with forks, with plain forks, and with
// fresh sessions.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { scripted } from '../../simulator/model/script.ts';
import { ageBase } from '../support/jobs.ts';
import { filler } from '../support/project.ts';
import { claude, dollars, forEachTask, inProject } from './cost-support.ts';

const TASKS = Array.from({ length: 20 }, (_, index) => `Review module ${index}.`);
const ALLOWED_RATIO = 1.15;
/** With Claude Code's own prompt and tools, this makes a base of 100,000 tokens. */
const CODEBASE = filler(87_500);
const USD_PER_TOKEN = { read: 0.1e-6, write: 4e-6 };
const PAST_THE_TTL_S = 3700;

const CASES = [
  { name: 'Warm', replyTokens: 0 },
  { name: 'Long closing reply', replyTokens: 4000 },
  { name: 'Expired', replyTokens: 4000, loss: 'expired' },
  { name: 'Silently evicted', replyTokens: 4000, loss: 'evicted' },
];

export async function costBenchmark() {
  const fresh = await inSlowProject(freshSessions);
  const rows = [];
  for (const scenario of CASES) {
    const { usd, limit, baseTokens } = await inSlowProject((project) =>
      withForks(project, scenario),
    );
    const plain = await inSlowProject((project) => plainForks(project, scenario));
    assert.ok(usd <= limit * ALLOWED_RATIO, `${scenario.name}: ${usd} against a limit of ${limit}`);
    const amounts = [limit, usd, plain, fresh].map(dollars);
    rows.push([
      scenario.name,
      baseTokens.toLocaleString('en'),
      ...amounts,
      (usd / limit).toFixed(2),
    ]);
  }
  return {
    header: ['Base', 'Tokens', 'Limit', 'forks', 'Plain forks', 'Fresh sessions', 'forks / limit'],
    rows,
  };
}

async function withForks(project, { replyTokens, loss }) {
  const input = CODEBASE + scripted({ fillerTokens: replyTokens });
  await project.exits(0, ['train', 'api', '--brief', '-', '--wait'], { input });
  const baseTokens = (await project.ok('list')).bases[0].tokens;
  if (loss === 'expired') ageBase(project, PAST_THE_TTL_S);
  if (loss === 'evicted') project.world.evictCache();

  const usd = await billedDuring(project, () =>
    project.exits(0, ['fork', 'api', '--tasks', '-', '--wait'], { input: TASKS.join('\n') }),
  );
  const usage = await project.ok('usage');
  assert.equal(usage.cache.hit, TASKS.length);
  assert.ok(Math.abs(usage.total_usd / project.world.billedUsd() - 1) < 0.001);
  const limit = baseTokens * (TASKS.length * USD_PER_TOKEN.read + (loss ? USD_PER_TOKEN.write : 0));
  return { usd, limit, baseTokens };
}

async function plainForks(project, { replyTokens, loss }) {
  const base = randomUUID();
  const prompt = CODEBASE + scripted({ fillerTokens: replyTokens });
  await claude(project, { args: ['--session-id', base], prompt, ttl: '1h' });
  const args = ['--resume', base, '--fork-session'];
  if (loss) project.world.evictCache();
  return billedDuring(project, () =>
    forEachTask(TASKS, (task) => claude(project, { args, prompt: task, ttl: '1h' })),
  );
}

function freshSessions(project) {
  return billedDuring(project, () =>
    forEachTask(TASKS, (task) => claude(project, { prompt: `${task} ${CODEBASE}`, ttl: '1h' })),
  );
}

async function billedDuring({ world }, work) {
  const before = world.billedUsd();
  await work();
  return world.billedUsd() - before;
}

/** With a delay, sessions that start together cannot read what the first of them writes. */
function inSlowProject(work) {
  return inProject((project) => {
    project.world.latencyMs = 300;
    return work(project);
  });
}
