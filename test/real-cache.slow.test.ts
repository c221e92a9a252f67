// llama-server speaks the Messages API and keeps a real cache, so its log is an independent count.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import getPort from 'get-port';
import { NO_PI } from './support/agents.ts';
import { createProject, filler } from './support/project.ts';
import { tinyModel } from './support/tiny-model.ts';
import { until } from './support/until.ts';

const SERVER = process.env.LLAMA_SERVER ?? 'llama-server';
const isMissing = !process.env.LLAMA_SERVER && spawnSync(SERVER, ['--version']).error;
const skip = isMissing && 'llama-server is not on PATH, and LLAMA_SERVER does not name it.';

async function startServer(t, { root, env }, port) {
  const model = join(root, 'tiny.gguf');
  writeFileSync(model, tinyModel());
  const place = ['--host', '127.0.0.1', '--port', String(port), '--offline'];
  const size = ['--ctx-size', '32768', '--parallel', '1', '--threads', '1'];
  const child = spawn(SERVER, ['--model', model, '--chat-template', 'chatml', ...place, ...size], {
    env,
  });
  const closed = once(child, 'close');
  const stop = () => {
    child.kill('SIGKILL');
    return closed;
  };
  t.after(stop);
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));

  await until(async () => {
    assert.equal(child.exitCode, null, log);
    return (await fetch(`http://127.0.0.1:${port}/health`).catch(() => null))?.ok;
  });
  /** For each request, the tokens that it did not find in its cache. */
  const evaluated = () =>
    [...log.matchAll(/prompt eval time =.*?\/ +(\d+) tokens/g)].map(([, count]) => Number(count));
  /** For each request, the tokens in its cache afterwards. */
  const held = () =>
    [...log.matchAll(/stop processing: n_tokens = (\d+)/g)].map(([, count]) => Number(count));
  return { stop, evaluated, held };
}

test('the uncached tokens that forks books are those that a real cache logs', {
  skip,
}, async (t) => {
  const project = await createProject(t, { 'notes.txt': filler(1000) });
  const port = await getPort({ host: '127.0.0.1' });
  project.env.ANTHROPIC_BASE_URL = `http://127.0.0.1:${port}`;
  const verdictOf = async (...args) => {
    const { results } = await project.ok(...args, '--prompt', `Do ${args[2]}.`, '--wait');
    return (await project.show(results[0].job)).cache.verdict;
  };

  const first = await startServer(t, project, port);
  await project.ok('train', 'api', '--files', 'notes.txt', '--tools', 'Read', '--wait');
  assert.equal(await verdictOf('fork', 'api', 'plain'), 'hit');
  assert.equal(await verdictOf('fork', 'api', 'apart', '--worktree'), 'hit');
  assert.equal(await verdictOf('continue', 'apart'), 'hit');

  await first.stop();
  const second = await startServer(t, project, port);
  assert.equal(await verdictOf('fork', 'api', 'lost'), 'miss');
  assert.equal(await verdictOf('fork', 'api', 'revived'), 'hit');

  const ledger = project.ledger();
  assert.ok(ledger.some(({ kind }) => kind === 'revive'));
  const booked = ledger.map(({ usage }) => usage.input_tokens + usage.cache_write_tokens);
  const logged = () => [...first.evaluated(), ...second.evaluated()];
  await until(() => logged().length >= booked.length);
  assert.deepEqual(booked, logged());
});

test("pi's fork in a worktree reads a real cache, by as many tokens as forks books", {
  skip: skip || NO_PI,
}, async (t) => {
  const project = await createProject(t, { 'notes.txt': filler(2000) });
  const port = await getPort({ host: '127.0.0.1' });
  const local = {
    baseUrl: `http://127.0.0.1:${port}/v1`,
    api: 'openai-completions',
    apiKey: 'none',
    models: [{ id: 'tiny' }],
  };
  writeFileSync(
    join(project.home, '.pi/agent/models.json'),
    JSON.stringify({ providers: { local } }),
  );
  const server = await startServer(t, project, port);
  await project.ok(
    'train',
    'api',
    '--driver',
    'pi',
    '--model',
    'local/tiny',
    '--files',
    'notes.txt',
    '--wait',
  );
  await project.ok('fork', 'api', 'apart', '--worktree', '--prompt', 'Go.', '--wait');

  const { cache, usage, cost_usd } = await project.show('apart');
  assert.deepEqual([cache.verdict, cost_usd], ['hit', null]);
  const booked = project.ledger().map((line) => line.usage.input_tokens);
  await until(() => server.held().length >= booked.length);
  assert.deepEqual(booked, server.evaluated());
  // The last token of a reply is never put into the cache.
  const promptTokens = server.held().at(-1) - (usage.output_tokens - 1);
  assert.equal(usage.cache_read_tokens, promptTokens - server.evaluated().at(-1));
});
