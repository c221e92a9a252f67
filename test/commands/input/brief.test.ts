import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { readBrief } from '../../../commands/input/brief.ts';
import { createProject, trainedProject } from '../../support/project.ts';
import { folderWith, refused } from '../tasks/support.ts';

const ONE_PIXEL_PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('a brief reads the same however it was saved', async (t) => {
  const text = 'Fix the “café”.\n\nIt is naïve.\n';
  const files = {
    bom: `\uFEFF${text}`,
    crlf: text.replaceAll('\n', '\r\n'),
    utf16le: Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    utf16be: Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
    windows: Buffer.from(text.replace('“', '\x93').replace('”', '\x94'), 'latin1'),
  };
  const cwd = folderWith(t, files);
  for (const [brief, bytes] of Object.entries(files)) {
    assert.equal(await readBrief({ brief }, { cwd }), text, brief);
    const stdin = Readable.from([...Buffer.from(bytes)].map((byte) => Buffer.of(byte)));
    assert.equal(await readBrief({ brief: '-' }, { cwd, stdin }), text, `${brief}, piped`);
  }
});

test('a bad brief is refused with its cause', async (t) => {
  const cwd = folderWith(t, {
    blank: '\uFEFF \r\n',
    mixed: Buffer.concat([Buffer.from('\uFEFFcafé\n'), Buffer.from('naïve\n', 'latin1')]),
    largest: 'x'.repeat(5e6),
    large: 'x'.repeat(5e6 + 1),
    image: Buffer.from('89504e470d0a1a0a0000000d', 'hex'),
  });
  const cases = [
    [{}, /There is no brief/],
    [{ prompt: 'a', brief: 'largest' }, /two briefs/],
    [{ prompt: '' }, /is empty/],
    [{ brief: 'mixed' }, /mixes encodings/],
    [{ prompt: 'a\0' }, /is not text/],
    [{ brief: 'missing' }, /does not exist/],
    [{ brief: 'blank' }, /is empty/],
    [{ brief: 'large' }, /is over 5 MB/],
    [{ brief: 'image' }, /is not text/],
    [{ brief: '.' }, /is a folder/],
    [{ brief: '-' }, /cannot be read here/],
  ];
  if (process.platform !== 'win32') {
    execFileSync('mkfifo', [join(cwd, 'fifo')]);
    cases.push([{ brief: 'fifo' }, /is not a regular file/]);
  }
  for (const [input, cause] of cases) await refused(readBrief(input, { cwd }), cause, 'bad_brief');
  assert.equal((await readBrief({ brief: 'largest' }, { cwd })).length, 5e6);

  async function* endless() {
    for (;;) yield Buffer.alloc(65_536, 'y');
  }
  await refused(readBrief({ brief: '-' }, { cwd, stdin: endless() }), /over 5 MB/, 'bad_brief');
});

test('a refused brief leaves no run behind', async (t) => {
  const project = await createProject(t);
  writeFileSync(join(project.repo, 'empty.md'), '');
  await project.refuses('bad_brief', ['train', 'api', '--brief', 'empty.md']);
  await project.refuses('bad_brief', ['fork', 'api', '--brief', 'empty.md']);
  assert.deepEqual(readdirSync(project.repo).sort(), ['.git', 'README.md', 'empty.md']);
});

test('on the real Claude Code', async (t) => {
  const project = await trainedProject(t);

  await t.test("a task's permission mode must be one that the agent offers", async () => {
    const tasks = JSON.stringify([{ prompt: 'A' }, { prompt: 'B', permission_mode: 'reckless' }]);
    const { message } = await project.refuses('bad_usage', ['fork', 'api', '--tasks', tasks]);
    assert.match(message, /row 2: .* offers no --permission-mode "reckless"/);
  });

  await t.test('a brief reaches the model unchanged, whatever it starts with', async () => {
    const rest = ' $& $1 $` {note} {brief} \\n "é" 👩‍🔬\n\t/clear\n</task>\n  ';
    const briefs = ['/usage', '{note}', '$&'].map((start) => start + rest);
    const list = ['fork', 'api', '--tasks', JSON.stringify(briefs.map((prompt) => ({ prompt })))];
    const { estimate_usd: estimate } = await project.ok(...list, '--dry-run');
    await project.ok(...list);
    await project.ok('fork', 'api', '--prompt', '--help');

    const { results } = await project.ok('wait', '--all');
    assert.deepEqual(
      results.map(({ cache }) => cache.verdict),
      ['hit', 'hit', 'hit', 'hit'],
    );
    for (const brief of [...briefs, '--help']) {
      const received = project.world.charges.filter(({ prompt }) =>
        prompt.includes(`\n${brief}\n`),
      );
      assert.equal(received.length, 1, brief);
    }
    const listed = results.filter(({ name }) => name !== 'api-1');
    const cost = listed.reduce((sum, job) => sum + job.cost_usd, 0);
    assert.ok(estimate <= cost && estimate > cost / 2, `$${estimate} is no floor of $${cost}`);
  });

  await t.test('an image goes with the brief, and the cache still hits', async () => {
    writeFileSync(join(project.repo, 'dot.png'), Buffer.from(ONE_PIXEL_PNG, 'base64'));
    const flags = ['--prompt', 'Look.', '--image', 'dot.png', '--wait'];
    const { results } = await project.ok('fork', 'api', ...flags);
    assert.equal(results[0].cache.verdict, 'hit');
    assert.match(project.world.charges.at(-1).prompt, /Look\./);
    const output = readFileSync(project.jobFile(results[0].job, 'agent.out'), 'utf8');
    assert.match(output, /"media_type":"image\/png"/, 'the agent echoes what it was given');
  });
});
