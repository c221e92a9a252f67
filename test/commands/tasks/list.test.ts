import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import * as v from 'valibot';
import { deriveName } from '../../../commands/tasks/formats/names.ts';
import { NameSchema } from '../../../registry/names.ts';
import { parentsFirst } from '../../../system/order.ts';
import { folderWith, named, namesOf, piped, promptsOf, refused } from './support.ts';

const json = (...rows) => JSON.stringify(rows);

test('fields fill the prompt once, and other braces stay', async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is what must be left alone
  const code = '{"a":1} ${HOME} x{1,3} {} { file } {{file}} /users/{id}';
  const list = json({ file: '$& {Due Date}', due_date: 7, tags: ['a', 'b'] });
  const { tasks, warnings } = await piped(list, { prompt: `{file} {Due Date} {tags} ${code}` });
  assert.equal(tasks[0].prompt, `$& {Due Date} 7 a, b ${code}`);
  assert.deepEqual(warnings, ['No task has these fields, so they stay as text: "{id}".']);
});

test('a prompt that would not do what was meant is refused', async () => {
  const list = json({ file: 'a', goal: 'b' }, { file: 'c' });
  await refused(piped(list, { prompt: '{goal} in {flie}' }), /Did you mean \{file\}/);
  await refused(piped('a\n', { prompt: 'Fix {file}' }), /has \{file\}, but .* are "line"/);
  await refused(piped('a\n', { prompt: 'Fix {{line}}' }), /has no \{field\}/);
  await refused(piped(list, { prompt: '{file} {goal}' }), /row 2: .* no value for \{goal\}/);
  await refused(piped(list), /row 1: This task has no prompt, only "file", "goal"/);
  await refused(piped(json({ prompt: 'a' }), { prompt: 'Be brief.' }), /would go unused/);
  await refused(piped('[{"id":12345678901234567890}]', { prompt: '{id}' }), /too long to read/);
  await refused(piped('a\n', { prompt: '{line}', check: 'test {line}' }), /--check/, 'bad_usage');
  await refused(piped('a\n', { brief: '-' }), /Only one of/, 'bad_usage');
});

test("a task's own prompt stands in for the template, or goes inside it", async () => {
  const mixed = piped(json({ file: 'a' }, { prompt: 'Own {file}' }), { prompt: 'Fix {file}' });
  assert.deepEqual(await promptsOf(mixed), ['Fix a', 'Own {file}']);
  const wrapped = piped(json({ prompt: 'Go.' }), { prompt: '{prompt} Be brief.' });
  assert.deepEqual(await promptsOf(wrapped), ['Go. Be brief.']);
  const { warnings } = await piped('file,hint\na,\nb,x\n', { prompt: '{file} {hint}' });
  assert.deepEqual(warnings, ['Leaves a {field} of the prompt empty: standard input, line 2.']);
});

test('paths in a list are looked for beside it first', async (t) => {
  const folder = folderWith(t, {
    'plan/list.csv': 'brief,image\none.md,shot.png\ndocs/two.md,\n',
    'plan/one.md': '\uFEFFBeside\r\n',
    'plan/shot.png': Buffer.from('89504e470d0a1a0a00000000', 'hex'),
    'one.md': 'Wrong',
    'docs/two.md': 'From the caller',
  });
  const { tasks } = await named(folder, 'plan/list.csv');
  assert.deepEqual(
    tasks.map(({ prompt, images }) => [prompt, images]),
    [
      ['Beside\n', [join(folder, 'plan/shot.png')]],
      ['From the caller', []],
    ],
  );
  await refused(named(folder, json({ brief: 'no.md' })), /row 1: .* does not exist/, 'bad_brief');
  await refused(named(folder, json({ prompt: 'a', image: 'one.md' })), /row 1: /, 'bad_image');
  await refused(named(folder, json({ prompt: 'a', brief: 'one.md' })), /row 1: .* two briefs/);
});

test('settings are typed and checked as the flags are', async () => {
  const header = 'Prompt,Allowed Tools,Worktree,Retries,Check,Owner\n';
  const { tasks, warnings } = await piped(`${header}a,"Bash(a,b), Read",YES,0,true,me\n`);
  assert.deepEqual(tasks[0].settings, {
    allowed_tools: ['Bash(a,b)', 'Read'],
    worktree: true,
    retries: 0,
    check: 'true',
  });
  assert.deepEqual(warnings, ['Nothing uses these fields: "Owner".']);
  const mistakes = [
    [{ 'Max Minutes': '1,000' }, /"Max Minutes" cannot be "1,000": give a number above 0/],
    [{ retries: 1.5 }, /"retries" cannot be 1.5: give a whole number/],
    [{ worktree: 'maybe' }, /"worktree" cannot be "maybe"/],
    [{ name: '../up' }, /"name" cannot be "..\/up"/],
    [{ name: 'FIRST' }, /The name FIRST is already used at standard input, row 1/],
    [{ chek: 'npm test' }, /.*Did you mean "check"/],
    [{ model: 'opus' }, /"model" is set for a whole base/],
  ];
  for (const [fields, message] of mistakes) {
    const list = json({ name: 'first', prompt: 'a' }, { prompt: 'b', ...fields });
    await refused(piped(list), new RegExp(`^standard input, row 2: ${message.source}`));
  }
});

test('a derived name is readable, and depends on its own row alone', async () => {
  const names = (lines, input) =>
    namesOf(piped(lines.join('\n'), { prompt: 'Do {line}', ...input }));
  const lines = ['src/a.js', 'src/a-js', 'SRC/A.js', '日本語', '中文', 'Réparer le café'];
  const before = await names(lines);
  assert.equal(new Set(before).size, lines.length);
  assert.match(before[0], /^src-a-js-[0-9a-f]{4}$/);
  assert.match(before[5], /^reparer-le-cafe-/);
  assert.deepEqual((await names(['src.a.js', ...lines.toReversed()])).slice(1).reverse(), before);
  assert.deepEqual(await names(['src/a.js', 'src/a.js']), [before[0], `${before[0]}-2`]);
  assert.match(
    deriveName('packages/server/source/features/billing/invoice.js'),
    /billing-invoice-js-/,
  );
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => v.is(NameSchema, deriveName(text))),
  );
});

test('a prefix renames the tasks and their references to each other', async () => {
  const list = json({ name: 'a', prompt: 'A' }, { name: 'b', prompt: 'B', after: 'a old' });
  const { tasks } = await piped(list, { name: 'v2', after: ['first'] });
  assert.deepEqual([tasks[1].name, tasks[1].after], ['v2-b', ['first', 'v2-a', 'old']]);
  await refused(piped(list, { name: 'x'.repeat(63) }), /row 1: .* more than 64 characters/);
});

test('parents come first, in a chain of any length, and a cycle is named', () => {
  const graph = { a: ['c', 'd'], c: ['d'], x: ['y'], y: ['z'], z: ['y'] };
  const parentsOf = (name) => graph[name] ?? [];
  assert.deepEqual(parentsFirst(['a', 'b', 'c', 'd'], parentsOf), ['d', 'c', 'a', 'b']);
  assert.throws(() => parentsFirst(['x'], parentsOf), /: y after z after y\.$/);
  const chain = parentsFirst(['20000'], (name) => (name === '1' ? [] : [`${name - 1}`]));
  assert.deepEqual([chain.length, chain[0]], [20_000, '1']);
});
