import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readToolList } from '../../../commands/tasks/tool-list.ts';

const read = (stdout, options = {}, stderr = '') =>
  readToolList({ stdout, stderr }, { template: '{rows}', roots: [], ...options });

test('empty output has no tasks, in any format', async () => {
  for (const format of [undefined, 'lines', 'csv', 'json', 'yaml', 'diagnostics']) {
    assert.deepEqual(await read('\n', { format }), { tasks: [], rows: 0, warnings: [] });
  }
});

test('only diagnostics reads both streams, and duplicates are not counted', async () => {
  const options = { format: 'diagnostics', groupBy: 'file' };
  const { tasks, rows } = await read('a.c:1: x\nDone.\n', options, 'a.c:1: x\na.c:2: y\n');
  assert.deepEqual([rows, tasks.map(({ key, rows }) => [key, rows])], [2, [['a.c', 2]]]);
  assert.equal((await read('a\n', {}, 'b\n')).rows, 1);
});

test('no field is a setting, and neither a position nor a worktree changes a name', async () => {
  const at = async (root, line) => {
    const row = { name: 'n', check: 'false', path: `${root}/a`, line, at: { column: line } };
    return (await read(JSON.stringify([row]), { roots: [root] })).tasks[0];
  };
  const [first, second] = [await at('/one', 1), await at('/two', 2)];
  assert.deepEqual([first.name, first.settings, first.fields.path], [second.name, {}, 'a']);
  assert.equal((await read('1\n2\n')).tasks.length, 2);
});
