import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { startBoard } from '../../frontends/board/server.ts';
import { untilResult } from '../support/jobs.ts';
import { act, standInProject } from '../support/project.ts';
import { forkDoing } from '../support/worktrees.ts';
import { lastContact, serve } from './support.ts';

const KILL = { command: 'kill', jobs: ['slow.1'] };
const ROUTES = [
  ['/'],
  ['/run'],
  ['/job?job=api.1'],
  ['/diff?job=api.1'],
  ['/visible', {}],
  ['/action', KILL],
];

/** Sends a POST if there is a body. Unlike `fetch`, it can set Host. */
async function send(url, path, body, { token = tokenOf(url), headers } = {}) {
  const address = new URL(path, url);
  if (token !== null) address.searchParams.set('token', token);
  address.searchParams.set('pressed_at', String(Date.now()));
  const outgoing = request(address, { method: body ? 'POST' : 'GET', headers, agent: false });
  outgoing.end(typeof body === 'object' ? JSON.stringify(body) : body);
  const [response] = await once(outgoing, 'response');
  return response;
}

function tokenOf(url) {
  return new URL(url).searchParams.get('token');
}

async function assertRefused(sent, status, code) {
  const response = await sent;
  assert.equal(response.statusCode, status);
  assert.equal(JSON.parse(await text(response)).error.code, code);
}

async function* events(url, path) {
  const response = await send(url, path);
  try {
    for await (const line of createInterface({ input: response })) {
      if (line.startsWith('data: ')) yield JSON.parse(line.slice('data: '.length));
    }
  } finally {
    response.destroy();
  }
}

async function firstEvent(url, path, isWanted = (_event) => true) {
  for await (const event of events(url, path)) if (isWanted(event)) return event;
  assert.fail(`${path} ended first`);
}

/** A board on a run with the worktree fork `done`, and the fork `slow`, which never ends. */
async function boardWithForks(t) {
  const project = await standInProject(t);
  await forkDoing(project, 'done', 'echo new > a.txt');
  await project.ok('fork', 'api', 'slow', '--prompt', act('respond', 'hang'));
  await untilResult(project, 'done.1');
  const contactBefore = lastContact(project);
  const { url } = await serve(t, project);
  return { project, url, contactBefore };
}

async function startInProcess(t, project, input, env = {}) {
  const context = { cwd: project.repo, env: { ...project.env, ...env }, stdin: null };
  const board = await startBoard(input, context);
  t.after(board.close);
  return board;
}

test('the server of the board', async (t) => {
  const { project, url } = await boardWithForks(t);
  const { port } = new URL(url);

  await t.test('listens on 127.0.0.1 alone', { skip: process.platform !== 'linux' }, () => {
    const suffix = `:${Number(port).toString(16).toUpperCase().padStart(4, '0')}`;
    const listening = readFileSync('/proc/net/tcp', 'utf8')
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter(([, local, , state]) => local?.endsWith(suffix) && state === '0A');
    assert.deepEqual(
      listening.map(([, local]) => local),
      [`0100007F${suffix}`],
    );
  });

  await t.test('refuses a wrong token, Host or Origin on every route', async () => {
    const wrong = [
      { token: null },
      { token: '' },
      { token: '0'.repeat(48) },
      { token: 'é'.repeat(48) },
      { headers: { host: `other.example:${port}` } },
      { headers: { host: `127.0.0.1.other.example:${port}` } },
      { headers: { origin: 'http://other.example' } },
      { headers: { origin: 'http://127.0.0.1:1' } },
      { headers: { origin: 'null' } },
    ];
    for (const [path, body] of ROUTES) {
      for (const options of wrong) {
        await assertRefused(send(url, path, body, options), 403, 'forbidden');
      }
    }
    assert.equal(project.record('slow.1', 'stop'), null);
  });

  await t.test('serves its page through a tunnel, under a strict policy', async () => {
    const headers = { host: 'localhost:9000', origin: 'http://localhost:9000' };
    const response = await send(url, '/', undefined, { headers });
    assert.equal(response.resume().statusCode, 200);
    const policy = response.headers['content-security-policy'];
    assert.match(policy, /default-src 'none'.*frame-ancestors 'none'.*script-src 'sha256-/);
    assert.doesNotMatch(policy, /unsafe|\*/);
  });

  await t.test('answers bad requests with an error, and goes on', async () => {
    const bodies = [
      '{',
      { command: 'fork', base: 'api', prompt: 'Go.' },
      { command: 'wait' },
      { command: 'continue', name: '*', prompt: 'Go.' },
      { command: 'continue', name: 'done', prompt: 'Go.', check: 'true' },
      { command: 'drop', names: ['*'], undo: false },
      { ...KILL, run: 'other' },
      { command: 'kill', all: true, everywhere: true },
      { command: 'kill', jobs: Array(4000).fill('slow.1') },
    ];
    for (const body of bodies) await assertRefused(send(url, '/action', body), 400, 'bad_usage');
    await assertRefused(send(url, '/job?job=../config'), 400, 'bad_usage');
    await assertRefused(send(url, '/action'), 404, 'not_found');
    assert.equal((await firstEvent(url, '/job?job=nobody.1')).error.code, 'not_found');
  });

  await t.test('inside a fork it only reads', async (t) => {
    const inFork = await startInProcess(t, project, {}, { FORKS_CHILD: 'slow.1' });
    assert.notEqual(tokenOf(inFork.url), tokenOf(url));
    const contact = lastContact(project);
    const approve = { command: 'approve', job: 'slow.1', request: 'r', deny: false };
    const drop = { command: 'drop', names: ['done'], undo: false };
    const comment = { command: 'continue', name: 'done', prompt: 'Go.' };
    for (const action of [KILL, approve, { command: 'resume' }, drop, comment]) {
      await assertRefused(send(inFork.url, '/action', action), 403, 'child_refused');
    }
    await text(await send(inFork.url, '/visible', {}));
    assert.equal(lastContact(project), contact);
    assert.equal((await firstEvent(inFork.url, '/run')).summary.may_act, false);
  });

  await t.test('shows only the end of a huge log', async () => {
    const said = (words) => {
      const message = { id: 'm', model: 'm', usage: {}, content: [{ type: 'text', text: words }] };
      return `${JSON.stringify({ type: 'assistant', message })}\n`;
    };
    const output = said('first') + said('x'.repeat(5_000_000)) + said('\u001b[31mlast');
    writeFileSync(project.jobFile('done.1', 'agent.out'), output);
    const updates = [];
    for await (const update of events(url, '/job?job=done.1')) updates.push(update);
    assert.equal(updates[0].skips_early_log, true);
    assert.deepEqual(
      updates.flatMap(({ entries = [] }) => entries),
      [{ type: 'message', text: 'last' }],
    );
  });

  await t.test('waits for a run that does not exist, and closes with a stream open', async (t) => {
    const board = await startInProcess(t, project, { run: 'later' });
    const stream = events(board.url, '/run');
    assert.deepEqual((await stream.next()).value.changed, []);
    assert.equal(existsSync(join(project.repo, '.forks/later')), false);
    await project.ok('init', '--run', 'later', '--budget-usd', '7');
    while ((await stream.next()).value.summary.spend.budget_usd !== 7);
    const rest = stream.next().catch(() => {});
    await board.close();
    await rest;
  });

  await t.test('refuses a port that is taken or impossible', async () => {
    await project.refuses('port_unavailable', ['board', '--port', port]);
    await project.refuses('bad_usage', ['board', '--port', '65536']);
  });
});

test('reading is no orchestrator call, and a visible page is one', async (t) => {
  const { project, url, contactBefore } = await boardWithForks(t);
  await firstEvent(url, '/job?job=done.1', ({ type }) => type === 'end');
  const { changed } = await firstEvent(url, '/run');
  assert.equal(changed.find(({ job }) => job === 'done.1').status, 'ok');
  assert.match(JSON.parse(await text(await send(url, '/diff?job=done.1'))).patch, /^\+new$/m);
  assert.equal(lastContact(project), contactBefore);

  await text(await send(url, '/visible', {}));
  assert.notEqual(lastContact(project), contactBefore);
});

test('sends only the jobs that changed, and consumes no result', async (t) => {
  const { project, url } = await boardWithForks(t);
  const updates = [];
  for await (const update of events(url, '/run')) {
    if (updates.push(update) === 1) await text(await send(url, '/action', KILL));
    if (update.changed.some(({ status }) => status === 'killed')) break;
  }
  const later = updates.slice(1).flatMap(({ changed }) => changed.map(({ job }) => job));
  assert.deepEqual([...new Set(later)], ['slow.1']);
  const { results } = await project.exits(4, ['wait', '--all']);
  assert.deepEqual(results.map(({ job }) => job).sort(), ['done.1', 'slow.1']);
});

test('a damaged job needs attention, and the rest is shown', async (t) => {
  const { project } = await boardWithForks(t);
  writeFileSync(project.jobFile('done.1', 'result.json'), '{');
  const { summary, changed } = await firstEvent((await startInProcess(t, project, {})).url, '/run');
  assert.deepEqual(
    summary.attention.map(({ kind, job }) => [kind, job]),
    [['registry', 'done.1']],
  );
  assert.ok(changed.some(({ job }) => job === 'slow.1'));
});
