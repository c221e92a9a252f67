import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../../support/project.ts';
import { folderWith, named, namesOf, piped, promptsOf, refused } from './support.ts';

const FIXTURES = join(ROOT, 'test/fixtures/tasks');
const FILES = ['tasks.csv', 'tasks.tsv', 'tasks.json', 'tasks.jsonl', 'tasks.yaml'];
const EXPECTED = [
  ['schema', 'Add a "café" column, then migrate', [], { max_minutes: 2.5, unattended: true }],
  [
    'api-client',
    'Regenerate the client – it costs 5 €',
    ['schema'],
    { max_minutes: 10, unattended: false },
  ],
  ['docs', 'Describe it:\n- briefly', ['schema', 'api-client'], {}],
];
const SAVED_AS = {
  'UTF-8': (text) => text,
  'BOM and CRLF': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  CR: (text) => text.replaceAll('\n', '\r'),
  'UTF-16': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  'Windows-1252': (text) => Buffer.from(text.replace('–', '\x96').replace('€', '\x80'), 'latin1'),
  'a code fence': (text) => `\n\`\`\`text\n${text}\`\`\`\n`,
};

function essence({ tasks }) {
  return tasks.map(({ name, prompt, after, settings }) => [name, prompt.trim(), after, settings]);
}

test('every format gives the same tasks, by its extension or by its content', async () => {
  assert.deepEqual(essence(await named(FIXTURES, 'briefs')), EXPECTED);
  const inline = readFileSync(join(FIXTURES, 'tasks.json'), 'utf8');
  assert.deepEqual(essence(await named(FIXTURES, inline)), EXPECTED);
  for (const file of FILES) {
    assert.deepEqual(essence(await named(FIXTURES, file)), EXPECTED, file);
    for (const [how, save] of Object.entries(SAVED_AS)) {
      const saved = save(readFileSync(join(FIXTURES, file), 'utf8'));
      assert.deepEqual(essence(await piped(saved)), EXPECTED, `${file} as ${how}`);
    }
  }
});

test('tables read as spreadsheets save them', async () => {
  const tables = [
    'Sprint 12;;\n;;\n Name ;PROMPT;Max Minutes;\n\na;Fix x, y;2,5;\n;;;\nb;Say "hi";;\n',
    'sep=;\nname;prompt;max-minutes\na;Fix x, y;2.5\nname;prompt;max-minutes\nb;"Say ""hi"""\n',
    ',name,prompt,maxMinutes\n0,a, "Fix x, y" ,2.5\n1,b,Say "hi",\n',
    'max_minutes\tname\tprompt\n2.5\ta\tFix x, y\n\tb\tSay "hi"\n',
    '| name | prompt | max minutes |\n|---|---|---:|\n| a | Fix x, y | 2.5 |\n| b | Say "hi" | |\n',
  ];
  const expected = [
    ['a', 'Fix x, y', [], { max_minutes: 2.5 }],
    ['b', 'Say "hi"', [], {}],
  ];
  for (const table of tables) assert.deepEqual(essence(await piped(table)), expected, table);
  assert.deepEqual((await piped(tables[0])).warnings, ['Skipped above the header: "Sprint 12;;".']);
  assert.deepEqual(await promptsOf(piped('\tprompt\n0\tFix it\n')), ['Fix it']);
  assert.deepEqual(await promptsOf(piped('Prompt\nFix x, y\n"One\ntwo"\n')), [
    'Fix x, y',
    'One\ntwo',
  ]);
});

test('a damaged table is refused at its line', async (t) => {
  const top = 'Title\nname,prompt\na,"One\ntwo"\n\n';
  await refused(piped(`${top}b,Fix x, y\n`), /line 6: There are more cells/);
  await refused(piped(`${top}b,"Open\nc,Go\n`), /line 6: A cell opens a double quote/);
  await refused(piped(`${top}b,"Open\nc,"Go"\n`), /line 6: A cell opens a double quote/);
  await refused(piped(`${top}Exported today\n`), /line 6: "Exported today" is one cell/);
  await refused(piped('file,size\na,1\nTotal,1\n', { prompt: '{file}' }), /line 3: .* totals/);
  await refused(piped('name,prompt,Prompt\na,b,c\n'), /twice: "prompt", "Prompt"/);
  const folder = folderWith(t, { 'bare.csv': 'a,Fix it\nb,Fix that\n' });
  await refused(named(folder, 'bare.csv'), /line 1: No column is "prompt"/);
});

test('plain lines stay lines, whatever they resemble', async () => {
  const lines = ['[slug].tsx', 'name', 'prompt', 'line', '#12 crashes', 'a, b; "c', '{x}', '$& -v'];
  for (const first of [0, 1, 3, 4, 5, 6]) {
    const list = [...lines.slice(first), ...lines.slice(0, first)];
    assert.deepEqual(await promptsOf(piped(list.join('\n'), { prompt: '{line}' })), list);
  }
  const { tasks, warnings } = await piped('# To do\n\n  \x1b[35mFix it\x1b[0m  \n');
  assert.deepEqual([tasks[0].prompt, tasks[0].where], ['Fix it', 'standard input, line 3']);
  assert.deepEqual(warnings, ['Skipped comments: "# To do".']);
  assert.deepEqual(await promptsOf(piped('- a\n', { tasks_format: 'lines' })), ['- a']);
});

test('a path that git has quoted arrives as the name of its file', async () => {
  const others = [String.raw`"C:\temp\2024"`, '"Quoted"'];
  const list = [String.raw`"src/n\303\251 \"1\".js"`, ...others].join('\n');
  assert.deepEqual(await promptsOf(piped(list)), ['src/né "1".js', ...others]);
});

test('damaged JSON and YAML are refused, and never run as lines', async () => {
  await refused(piped('{"prompt":"a"}\n\n{"prompt":}\n'), /line 3: This is not valid JSON/);
  await refused(piped('{"prompt":NaN}\n{"prompt":"a"}\n'), /line 1: This is not valid JSON/);
  await refused(piped('[\n{"prompt":"a"}\n{"prompt":"b"}]'), /line 3: This is not valid JSON/);
  await refused(piped('// Tasks\n[{"prompt":"a"}]'), /not valid JSON/);
  await refused(piped('[{"prompt":"a"},["b"]]'), /row 2: This is neither/);
  await refused(piped('- prompt: a\n- prompt: Fix: this\n'), /line 2: This is not valid YAML/);
  await refused(piped('- prompt: Fix bug #12\n'), /line 1: YAML would drop "#12"/);
  await refused(piped('- prompt: !important fix\n'), /line 1: This is not valid YAML/);
  assert.deepEqual(await namesOf(piped('name: one\nprompt: Go.\n')), ['one']);
});

test('YAML values arrive as written, and any number of tasks may share an anchor', async () => {
  const versions = piped('- {v: 1.10, check: null}\n- v: no\n---\nv: 007\n', { prompt: 'To {v}' });
  assert.deepEqual(await promptsOf(versions), ['To 1.10', 'To no', 'To 007']);
  assert.deepEqual((await versions).tasks[0].settings, {});
  const items = Array.from({ length: 150 }, (_, n) => `  - {<<: *all, prompt: Do ${n}}\n`);
  const { tasks } = await piped(`all: &all {retries: 2}\ntasks:\n${items.join('')}`);
  assert.deepEqual([tasks.length, tasks[149].settings], [150, { retries: 2 }]);
});

test('a folder gives its briefs in natural order, and says what it left out', async (t) => {
  const ruled = '---\nNot front matter.\n---\nTen {x}\n';
  const folder = folderWith(t, {
    'todo/10.md': ruled,
    'todo/2.MD': 'Two',
    'todo/Fix login.md': 'Login',
    'todo/README.md': 'About these',
    'todo/.draft.md': 'Hidden',
    'todo/done/1.md': 'One',
    'bad/empty.md': '---\nname: a\n---\n',
  });
  const { tasks, warnings } = await named(folder, 'todo');
  assert.match(tasks.map(({ name }) => name).join(), /^2,10,fix-login-\w{4}$/);
  assert.equal(tasks[1].prompt, ruled);
  assert.deepEqual(warnings, ['Not taken as briefs: "README.md", "done".']);
  await refused(named(folder, 'bad'), /empty\.md: The brief is empty/);
  await refused(named(folder, 'todo/2.MD'), /looks like one brief/);
});

test('10,000 tasks are read, and one more is refused in every format', async () => {
  const list = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join('\n');
  const names = await namesOf(piped(list(10_000, (n) => `${'word '.repeat(9)}${n}`)));
  assert.equal(new Set(names).size, 10_000);
  const tooLong = [
    list(10_001, String),
    `prompt\n${list(10_001, String)}`,
    list(10_001, (n) => `{"prompt":"${n}"}`),
    JSON.stringify(Array(10_001).fill('a')),
    list(10_001, (n) => `- prompt: ${n}`),
  ];
  for (const text of tooLong) await refused(piped(text), /more than 10,000 tasks/);
  const prompt = `{line}${'x'.repeat(1e6)}`;
  await refused(piped(list(200, String), { prompt }), /more than 100 MB together/);
  await refused(piped(' \n'), /no tasks/);
  await refused(piped('PK\x03\x04\0\0'), /is not text.*CSV/);
});

test('no-break spaces in YAML, as pasted from a web page, read as spaces', async () => {
  const list = '- prompt: Fix it\n  check: npm test\n- name: b\n  prompt: "Two"\n';
  const expected = essence(await piped(list));
  assert.equal(expected[0][3].check, 'npm test');
  for (const spaces of [/(?<=:) /g, /(?<=[:-]) |^ +/gm]) {
    const pasted = list.replace(spaces, (found) => '\u00a0'.repeat(found.length));
    assert.deepEqual(essence(await piped(pasted)), expected);
  }
  assert.deepEqual(await promptsOf(piped('- prompt: 5\u00a0km\n')), ['5\u00a0km']);
});

test('text that cannot be decoded is refused with the cause', async () => {
  await refused(piped(Buffer.from('Fix it\n', 'utf16le')), /UTF-16 without a byte order mark/);
});
