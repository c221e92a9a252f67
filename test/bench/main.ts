// `npm run bench -- [NAME...] [--no-peers] [--tasks=N]` measures forks beside the job runners on PATH, and
// prints Markdown. Only a failure to measure forks is an error.
import { spawnSync } from 'node:child_process';
import { loadavg } from 'node:os';
import { costBenchmark } from './cost.ts';
import { longTaskBenchmark, reviewBenchmark } from './cost-long.ts';
import { crowd, idle, queue, separate, stream } from './measures/footprint.ts';
import { cold, fork, history, list, wait } from './measures/latency.ts';
import { pidNamespace, survivors } from './measures/survivors.ts';
import { batch, scaling, usage } from './measures/throughput.ts';
import { poolBenchmark } from './pool.ts';
import { hardware, markdownTable, tableRow } from './report.ts';
import { Forks } from './runners/forks.ts';
import { PEERS } from './runners/peers.ts';
import { PATH } from './runners/runner.ts';

const MEASURES = {
  fork,
  cold,
  list,
  history,
  usage,
  wait,
  idle,
  separate,
  queue,
  crowd,
  stream,
  batch,
  scaling,
  survivors,
};
const NAMES = [...Object.keys(MEASURES), 'cost', 'pool'];
const LEGEND =
  'Times are medians, and "x" is the ratio to `node -e 0`, run in turn with them. ' +
  'A dash means that the runner has no such command, or that the row is for forks alone.';

const words = process.argv.slice(2);
const named = words.filter((word) => !/^--(no-peers|tasks=[1-9]\d*)$/.test(word));
const unknown = named.find((name) => !NAMES.includes(name));
if (unknown)
  refuse(
    `There is no measure ${unknown}. Give --no-peers, --tasks=N for pool, or any of: ${NAMES.join(', ')}.`,
  );
const chosen = NAMES.filter((name) => named.length === 0 || named.includes(name));
const measures = chosen.filter((name) => name in MEASURES);

if (measures.length > 0) await compareRunners(words.includes('--no-peers') ? [] : PEERS);
if (chosen.includes('cost')) {
  console.error('cost');
  print(
    '## Cost of long tasks, as billed by the simulator',
    markdownTable(await longTaskBenchmark()),
  );
  print('## Cost of a review, as billed by the simulator', markdownTable(await reviewBenchmark()));
  print(
    '## Cost of one-request tasks, as billed by the simulator',
    markdownTable(await costBenchmark()),
  );
}
if (chosen.includes('pool')) {
  const tasks = words.find((word) => word.startsWith('--tasks='))?.split('=')[1] ?? 80;
  const table = await poolBenchmark(Number(tasks), !words.includes('--no-peers'));
  print(
    `## ${tasks} instant tasks in pooled worktrees`,
    markdownTable(table),
    `Machine: ${hardware()}.`,
  );
}

async function compareRunners(peers) {
  if (process.platform !== 'linux') refuse('Every measure but cost needs Linux.');
  const notes = [
    `Machine: ${hardware()}.`,
    `Load average at the start: ${loadavg()[0].toFixed(1)}.`,
  ];
  const kinds = [Forks];
  for (const Peer of peers) {
    if (isOnPath(Peer.program)) kinds.push(Peer);
    else notes.push(`${Peer.label} is absent: \`${Peer.program}\` is not on PATH.`);
  }
  for (const Kind of kinds) notes.push(`${Kind.label}: version ${await versionOf(Kind)}.`);
  if (measures.includes('survivors') && pidNamespace().length === 0) {
    notes.push('Survivors were counted without a pid namespace, since none could be made.');
  }

  const rows = [];
  for (const name of measures) {
    const findings = {};
    for (const Kind of kinds) findings[Kind.label] = await measure(name, Kind, notes);
    rows.push(...MEASURES[name].rows.map((row) => tableRow(row, findings)));
  }
  const header = ['Measure', ...kinds.map(({ label }) => label)];
  const noteList = notes.map((note) => `- ${note}`).join('\n');
  print('## Supervision', markdownTable({ header, rows }), LEGEND, noteList);
}

async function measure(name, Kind, notes) {
  const { run, isForksOnly } = MEASURES[name];
  if (isForksOnly && Kind !== Forks) return undefined;
  console.error(`${process.uptime().toFixed(0)} s: ${name}, ${Kind.label}`);
  try {
    return await run(Kind);
  } catch (error) {
    console.error(error);
    notes.push(`${Kind.label} could not be measured for ${name}: ${error.message.split('\n')[0]}`);
    if (Kind === Forks) process.exitCode = 1;
    return error;
  }
}

function isOnPath(program) {
  return spawnSync('sh', ['-c', `command -v ${program}`], { env: { PATH } }).status === 0;
}

/** Even this needs a scratch HOME: asking pm2 for its version starts its daemon. */
async function versionOf(Kind) {
  const output = await Kind.use((runner) => runner.call(Kind.versionFlag)).catch(() => '');
  return output.match(/\d+\.\d+\.\d+/)?.[0] ?? 'unknown';
}

function print(...blocks) {
  console.log(`${blocks.join('\n\n')}\n`);
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}
