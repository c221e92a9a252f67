import assert from 'node:assert/strict';
import { test } from 'node:test';
import { act, standInProject } from '../support/project.ts';

test('a request whose answer was not delivered can be answered again, once', async (t) => {
  const project = await standInProject(t);
  const request = { subtype: 'can_use_tool', tool_name: 'Bash', input: { command: 'ls' } };
  const asking = { print: { type: 'control_request', request_id: 'r1', request } };
  await project.ok('fork', 'api', 'asker', '--prompt', act(asking, 'hang'), '--ask');
  await project.exits(3, ['wait', 'asker']);

  const supervisor = project.ownerPid('asker.1');
  process.kill(supervisor, 'SIGSTOP');
  const { hint } = await project
    .refuses('not_delivered', ['approve', 'asker', 'r1'])
    .finally(() => process.kill(supervisor, 'SIGCONT'));

  const { attention } = await project.ok('list');
  assert.ok(attention.some((item) => item.request === 'r1'));
  assert.match(hint, /again/);
  const answers = await Promise.all([1, 2].map(() => project.forks(['approve', 'asker', 'r1'])));
  assert.deepEqual(answers.map(({ code }) => code).sort(), [0, 2]);
});
