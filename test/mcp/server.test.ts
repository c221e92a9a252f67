import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { COMMANDS } from '../../commands/table.ts';
import { heldFork, jobsOf } from '../library/held-fork.ts';
import { act, FORKS, standInProject } from '../support/project.ts';
import { until } from '../support/until.ts';
import { connect } from './client.ts';

test('forks mcp', async (t) => {
  const project = await standInProject(t);
  const { client, tools, call } = await connect(t, project);
  const hold = (name) => heldFork(project, (input) => call('fork', input), name);

  await t.test('has a tool for every command of the table', () => {
    const expected = COMMANDS.map(({ name }) => name);
    const byName = Object.fromEntries(tools.map((tool) => [tool.name, tool]));
    assert.deepEqual(Object.keys(byName), expected);
    assert.equal(byName.list.annotations.readOnlyHint, true);
    assert.deepEqual(byName.fork.annotations, { readOnlyHint: false, destructiveHint: false });
    assert.equal(byName.kill.annotations.destructiveHint, true);
    assert.deepEqual(byName.fork.inputSchema.required, ['base']);
    assert.deepEqual(byName.fork.outputSchema.properties.results, { type: 'array' });
    assert.equal(byName.logs.inputSchema.properties.follow, undefined);
  });

  await t.test('describes its tools and their arguments in under 12,000 characters', () => {
    const descriptions = tools.flatMap(({ description, inputSchema }) => [
      description,
      ...Object.values(inputSchema.properties).map((field) => field.description ?? ''),
    ]);
    const prose = [client.getInstructions(), ...descriptions].join(' ');
    assert.ok(prose.length < 12_000, `${prose.length} characters`);
    assert.doesNotMatch(prose, /- for standard input/);
  });

  await t.test('answers bad input with the error that the command line gives', async () => {
    for (const [name, input, code] of [
      ['fork', { base: 'api', prompt: 'x', max_minutes: -1 }, 'bad_usage'],
      ['fork', { base: 'api', prompt: 'x', colour: 'red' }, 'bad_usage'],
      ['fork', { base: 'api', brief: '-' }, 'bad_brief'],
      ['list', { watch: true }, 'bad_usage'],
    ]) {
      const { isError, reply } = await call(name, input);
      assert.deepEqual([isError, reply.ok, reply.error.code], [true, false, code]);
      assert.ok(reply.error.hint);
    }
  });

  await t.test('results and redo take patterns', async () => {
    await call('fork', { base: 'api', name: 'again-1', prompt: 'Go.', check: 'false', wait: true });
    const redone = await call('redo', { names: ['again-*'], check: 'true', wait: true });
    assert.deepEqual(jobsOf(redone.reply), ['again-1.2']);
    const [row] = (await call('results', { names: ['again-*'] })).structuredContent.results;
    assert.deepEqual([row.job, row.status, row.cost_usd], ['again-1.2', 'ok', 0.02]);
  });

  await t.test('a failed job is a reply with exit code 4, given once', async () => {
    await call('fork', { base: 'api', name: 'bad', prompt: act({ exit: 1 }) });
    const { isError, reply, structuredContent } = await call('wait');
    assert.deepEqual([isError, reply.exit_code, jobsOf(reply)], [undefined, 4, ['bad.1']]);
    assert.deepEqual(structuredContent, reply);
    const again = (await call('wait')).reply;
    assert.deepEqual([again.exit_code, again.results], [0, []]);
  });

  await t.test('a wait reports progress, and takes nothing once cancelled', async () => {
    const finish = await hold('slow');
    const cancel = new AbortController();
    const reports = [];
    const onprogress = (report) => reports.push(report);
    const waiting = call('wait', {}, { signal: cancel.signal, onprogress });
    await until(() =>
      reports.some(({ message }) => message === '0 of 1 done: 1 running, 0 queued'),
    );
    cancel.abort();
    await assert.rejects(waiting);

    await finish();
    assert.deepEqual(jobsOf((await call('wait')).reply), ['slow.1']);
  });

  await t.test('a reply just before the server is ended counts as delivered', async (t) => {
    await (await hold('last'))();
    const server = await rawServer(t, project);
    assert.deepEqual(jobsOf(await server.call(1, 'wait')), ['last.1']);
    server.child.kill('SIGTERM');
    assert.deepEqual(await once(server.child, 'close'), [0, null]);
    assert.deepEqual(jobsOf(await project.ok('wait')), []);
  });

  await t.test('a client that has stopped reading loses no result', async (t) => {
    await (await hold('unread'))();
    const server = await rawServer(t, project);
    await once(server.child.stdout.destroy(), 'close');
    server.send({ id: 1, method: 'tools/call', params: { name: 'wait' } });
    await once(server.child, 'exit');
    assert.deepEqual(jobsOf(await project.ok('wait')), ['unread.1']);
  });

  await t.test('its flags are the defaults of a call, in the newest protocol too', async (t) => {
    const finish = await hold('late');
    const other = await connect(t, project, {
      args: ['--run', 'other', '--timeout-s', '0'],
      options: { versionNegotiation: { mode: { pin: '2026-07-28' } } },
    });
    assert.deepEqual((await other.call('list')).reply.bases, []);
    assert.equal((await other.call('wait', { run: 'default' })).reply.exit_code, 3);
    await finish();
    assert.deepEqual(jobsOf((await other.call('wait', { run: 'default' })).reply), ['late.1']);
  });
});

/** A client without the SDK, to do what the SDK's would not. */
async function rawServer(t, project) {
  const child = spawn(process.execPath, [FORKS, 'mcp'], { cwd: project.repo, env: project.env });
  t.after(() => child.stdin.end());
  const send = (message) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  async function request(id, method, params) {
    send({ id, method, params });
    const [line] = await once(child.stdout, 'data');
    return JSON.parse(line).result;
  }
  await request(0, 'initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  });
  const call = async (id, name) => (await request(id, 'tools/call', { name })).structuredContent;
  return { child, send, call };
}
