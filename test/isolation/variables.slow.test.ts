import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { standInProject } from '../support/project.ts';
import { doing } from '../support/worktrees.ts';
import { put } from './support.ts';

test("setup, agent and check get the job's variables, and the text stays text", async (t) => {
  const project = await standInProject(t);
  const log =
    'echo "$FORKS_NAME $FORKS_SLOT $FORKS_PORT $FORKS_TASK_FILE_NAME <$FORKS_TASK_BIG>" >> ~/log';
  const text = `$(touch ${project.home}/ran) 'é"`;
  const tasks = JSON.stringify([
    { name: 'a', 'file name': text, big: 'x'.repeat(40_000), sandbox: 'no' },
  ]);
  const flags = ['--prompt', doing('sh ~/log.sh'), '--setup', log, '--check', log, '--wait'];
  put(project.home, 'log.sh', log);
  const { warnings } = await project.ok('fork', 'api', '--tasks', tasks, ...flags);

  const [first, ...others] = readFileSync(join(project.home, 'log'), 'utf8').trimEnd().split('\n');
  assert.deepEqual(others, [first, first]);
  assert.equal(first.replace(/ \d{5} /, ' PORT '), `a 1 PORT ${text} <>`);
  assert.ok(!existsSync(join(project.home, 'ran')));
  assert.match(warnings.join(), /FORKS_TASK_ variable/);
});

test('checks that listen on a port', async (t) => {
  const project = await standInProject(t);
  // Each holds its port until all three have tried for one.
  put(
    project.home,
    'listen.cjs',
    `
    const fs = require('node:fs');
    const tried = process.env.HOME + '/tried-' + process.argv[3];
    const server = require('node:net').createServer().listen(Number(process.argv[2]), '127.0.0.1');
    server.on('error', (error) => { fs.appendFileSync(tried, 'x'); throw error; });
    server.on('listening', () => {
      fs.appendFileSync(tried, 'x');
      setInterval(() => fs.readFileSync(tried).length === 3 && process.exit(), 20);
    });`,
  );
  const launch = (name, port) => {
    const check = `node ~/listen.cjs ${port} ${name}`;
    const flags = ['--attempts', '3', '--worktree', '--check', check, '--wait'];
    return project.forks(['fork', 'api', name, '--prompt', 'Go.', ...flags]);
  };

  assert.equal((await launch('own', '$FORKS_PORT')).code, 0);
  const { reply } = await launch('fixed', project.record('own-1.1', 'port').port);
  const hints = reply.results.flatMap(({ hint }) => hint ?? []);
  assert.equal(hints.length, 2);
  assert.match(hints[0], /FORKS_PORT.*--max-parallel-checks/);
});
