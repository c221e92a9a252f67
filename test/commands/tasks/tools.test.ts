import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, named, piped, promptsOf, refused } from './support.ts';

const AS_DIAGNOSTICS = { tasks_format: 'diagnostics', prompt: '{file}|{line}|{message}' };
const ruff = (row, message, filename = 'a.py') => ({
  code: 'F401',
  filename,
  location: { column: 8, row },
  message,
  name: 'unused-import',
});
const RUFF = JSON.stringify([ruff(1, 'os is unused'), ruff(2, 'sys is unused')]);
const sarif = (results) => JSON.stringify({ version: '2.1.0', runs: [{ results }] });
const physicalLocation = { artifactLocation: { uri: 'a%20b.py' }, region: { startLine: 3 } };

const OUTPUTS = {
  gcc: [
    'In file included from a.c:1:\nh.h: In function ‘f’:\nh.h:1:16: error: no q\n    1 | a:1: q\nh.h:1:16: note: once\nmake: *** [Makefile:3: all] Error 1\n',
    ['h.h|1|error: no q\n  note: once'],
  ],
  go: ['# example/a\nvet: ./a.go:3:2: undefined: x\n', ['a.go|3|undefined: x']],
  grep: ['[12:30:45] start\n2026-01-02T12:30:45Z up\nMakefile:2:\tTODO\n', ['Makefile|2|TODO']],
  tsc: [
    'a (1).ts(1,46): error TS2322: No.\n  Because.\nC:\\b.ts:2:5 - error TS1: Bad.\n\n2 let z\n',
    ['a (1).ts|1|error TS2322: No.\n  Because.', 'C:\\b.ts|2|error TS1: Bad.'],
  ],
  'tsc, copied from a web page': ['a.ts(3,1):\u00a0error TS1: No.\n', ['a.ts|3|error TS1: No.']],
  'ruff and rustc': ['F401 unused\n --> a.py:1:8\n  |\n1 | import os\n', ['a.py|1|F401 unused']],
  eslint: ['\n/x/a.js\n  1:7  error  Unused  no-unused\n', ['/x/a.js|1|error Unused no-unused']],
  "eslint's JSON, after npm's banner": [
    `\n> lint\n\n[{"filePath":"a.js","messages":[{"line":4,"message":"No"}]},{"filePath":"b.js","messages":[]}]\n`,
    ['a.js|4|No'],
  ],
  SARIF: [sarif([{ message: { text: 'No' }, locations: [{ physicalLocation }] }]), ['a b.py|3|No']],
};

for (const [tool, [output, expected]] of Object.entries(OUTPUTS)) {
  test(`diagnostics reads ${tool}`, async () => {
    assert.deepEqual(await promptsOf(piped(output, AS_DIAGNOSTICS)), expected);
  });
}

test("a tool's fields are data under diagnostics, and a refusal says so", async () => {
  const prompt = '{filename}:{location.row} {name}';
  await refused(piped(RUFF, { prompt }), /--tasks-format diagnostics/);
  assert.deepEqual(await promptsOf(piped(RUFF, { ...AS_DIAGNOSTICS, prompt })), [
    'a.py:1 unused-import',
    'a.py:2 unused-import',
  ]);
  const withCheck = JSON.stringify([{ ...ruff(1, 'x'), check: 'false', after: 'y' }]);
  const [{ settings, after }] = (await piped(withCheck, AS_DIAGNOSTICS)).tasks;
  assert.deepEqual([settings, after], [{}, []]);
});

test('nested fields are filled in any format', async () => {
  const list = '- at: {row: 3, tags: [x, y]}';
  const { tasks, warnings } = await piped(list, { prompt: '{at.row} {at.tags.1}' });
  assert.deepEqual([tasks[0].prompt, warnings], ['3 y', []]);
  await refused(piped(list, { prompt: '{at.row} {at.rwo}' }), /\{at\.rwo\}/);
});

test('duplicates fold, and a task keeps its name when its lines move', async () => {
  const first = await piped('a.c:1: x\na.c:1: x\na.c:5: x\n', AS_DIAGNOSTICS);
  const second = await piped('a.c:9: x\n', AS_DIAGNOSTICS);
  assert.deepEqual(await promptsOf(first), ['a.c|1, 5|x']);
  assert.equal(first.tasks[0].name, second.tasks[0].name);
});

test('an empty list is nothing to do, but no list is an error', async () => {
  assert.deepEqual(await promptsOf(piped('[]', { prompt: '{file}' })), []);
  assert.deepEqual(await promptsOf(piped(sarif([]), AS_DIAGNOSTICS)), []);
  await refused(piped('', AS_DIAGNOSTICS), /no tasks/);
  await refused(piped('sh: ruff: not found', AS_DIAGNOSTICS), /ruff: not found/);
  await refused(piped(RUFF.slice(0, -9), AS_DIAGNOSTICS), /not valid JSON/);
  await refused(piped('[{"a": 1}]', AS_DIAGNOSTICS), /--tasks-format json/);
});

test('a list inside an object is found, unless the object fills the prompt', async () => {
  const stories = JSON.stringify({ project: 'P', userStories: [{ id: 1 }, { id: 2 }, { id: 3 }] });
  const prompts = (prompt) => promptsOf(piped(stories, { prompt }));
  assert.deepEqual(await prompts('{project} {id}'), ['P 1', 'P 2', 'P 3']);
  assert.deepEqual(await prompts('{project}'), ['P']);
});

test('--where filters, and --group-by gives {rows}, which says if it is cut', async () => {
  const output = 'src/a.c:1:2: x/y\nsrc/a.c:3: z\nlib/b.c:1: x\n';
  const flags = { ...AS_DIAGNOSTICS, group_by: 'file', prompt: '{file}\n{rows}' };
  const prompts = (...where) => promptsOf(piped(output, { ...flags, where }));
  assert.deepEqual(await prompts('file=src/**'), ['src/a.c\nsrc/a.c:1:2: x/y\nsrc/a.c:3: z']);
  assert.deepEqual(await prompts('message=x*', 'file=!lib'), ['src/a.c\nsrc/a.c:1:2: x/y']);
  assert.deepEqual(await prompts('file=none'), []);
  await refused(prompts('flie=a'), /"flie"/);
  const long = Array.from({ length: 12_000 }, (_, line) => `a.c:${line}: wrong`).join('\n');
  assert.match((await promptsOf(piped(long, flags)))[0], /\d+ more rows are not shown/);
});

test('an ordinary list keeps its settings under --where, and --group-by refuses them', async () => {
  const list = 'file,team,check\na,x,true\nb,y,false\n';
  const { tasks } = await piped(list, { prompt: '{file}', where: ['team=y'] });
  assert.deepEqual(tasks[0].settings, { check: 'false' });
  await refused(piped(list, { prompt: '{rows}', group_by: 'team' }), /"check"/);
});

test('paths inside the checkout become relative', async (t) => {
  const top = realpathSync(folderWith(t, { a: '' }));
  execFileSync('git', ['init', '-q'], { cwd: top });
  const list = JSON.stringify([ruff(1, 'x', join(top, 'a')), ruff(1, 'x', `${top}-other`)]);
  const flags = { ...AS_DIAGNOSTICS, prompt: '{file} {filename}' };
  assert.deepEqual(await promptsOf(named(top, list, flags)), ['a a', `${top}-other ${top}-other`]);
});
