import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { act, STAND_IN, standInProject } from '../../support/project.ts';
import { until } from '../../support/until.ts';
import { branchOf, doing, namesOf } from '../../support/worktrees.ts';

const FAIL = act('respond', { exit: 1 });
const answering = (result) => act('respond', { result: { result } });

test('results and the state of work', async (t) => {
  const project = await standInProject(t);
  const fork = (name, prompt, ...flags) =>
    project.forks(['fork', 'api', name, '--prompt', prompt, '--wait', ...flags]);
  const rowsOf = async (...args) => (await project.ok('results', ...args)).results;

  await t.test('a row is the latest job, with the cost of all, and consumes nothing', async () => {
    await fork('row-10', answering('first'));
    await fork('row-2', FAIL);
    await project.ok('continue', 'row-10', '--prompt', answering('second'));
    await until(() => project.ledger().some(({ job }) => job === 'row-10.2'));
    const [failed, continued] = await rowsOf('ROW-*');
    assert.deepEqual([failed.name, failed.status, failed.merged], ['row-2', 'failed', null]);
    assert.deepEqual(
      [continued.job, continued.answer, continued.cost_usd],
      ['row-10.2', 'second', 0.02],
    );
    assert.deepEqual(namesOf((await project.ok('wait')).results), ['row-10']);
    assert.equal((await project.exits(4, ['wait', 'row-*'])).results.length, 2);
  });

  await t.test("a pull request quotes the task's report and follow-ups, not a retry", async () => {
    const flag = join(project.home, 'checked-once');
    const check = ['--check', `test -e ${flag} || ! touch ${flag}`, '--retries', '1'];
    await fork('told', answering('The report.'), ...check);
    await project.ok('continue', 'told', '--prompt', answering('Line 42.'), '--wait');
    const { stdout } = await project.forks(['results', 'told', '--format', 'markdown']);
    assert.deepEqual(stdout.match(/^> .*/gm), ['> The report.', '> Line 42.']);
    assert.equal(project.record('told.2', 'result').answer, 'done');
    await project.ok('wait');
  });

  await t.test('a pattern without a match is an error that a pipe does not hide', async () => {
    await project.refuses('not_found', ['wait', 'ap*']);
    await project.refuses('not_a_fork', ['results', 'api']);
    const { code, stderr } = await project.forks(['results', 'none-*', '--format', 'jsonl']);
    assert.deepEqual([code, /^error: No fork matches none-\*/.test(stderr)], [2, true]);
    const csv = await project.forks(['results', 'none-*', '--format', 'csv']);
    assert.deepEqual([csv.code, csv.stdout, csv.stderr], [2, '', stderr]);
  });

  await t.test('`next` leads to merge until the work has landed, even by hand', async () => {
    const waited = await fork('work', `Add a ${doing('printf "1\\n2\\n" > a')}`, '--worktree');
    assert.equal(waited.reply.next, 'forks merge --all');
    const state = async () => {
      const listing = await project.ok('list');
      const shown = await project.ok('show', 'work');
      const [row] = await rowsOf('work');
      const listed = listing.jobs.find(({ name }) => name === 'work');
      return [listed.merged, shown.job.merged, row.merged, shown.next, listing.next];
    };
    assert.deepEqual(await state(), [false, false, false, 'forks merge work', 'forks merge --all']);
    assert.equal((await project.ok('results', 'wor*')).next, 'forks merge work');
    const [{ files_changed, insertions, deletions }] = await rowsOf('work');
    assert.deepEqual([files_changed, insertions, deletions], [['a'], 2, 0]);
    const { brief, sandbox } = await project.show('work');
    assert.deepEqual([brief.slice(0, 5), sandbox], ['Add a', false]);

    const elsewhere = async () =>
      (await project.ok('list', '--everywhere', '--run', 'other')).waiting;
    assert.deepEqual(await elsewhere(), [
      {
        run: project.runDir,
        uncollected: 0,
        unmerged: 1,
        next: `forks merge --all --run ${project.runDir}`,
      },
    ]);
    project.git('merge', '--quiet', branchOf(project, 'work'));
    assert.deepEqual(await elsewhere(), []);
    assert.deepEqual(await state(), [true, true, true, null, null]);
  });

  await t.test(
    '--everywhere names a run with uncollected results, and totals all runs',
    async () => {
      await project.ok(
        'train',
        'api',
        '--run',
        'second',
        '--binary',
        STAND_IN,
        '--prompt',
        'Read.',
      );
      const listing = await until(async () => {
        const reply = await project.ok('list', '--everywhere');
        return reply.counts.running + reply.counts.queued === 0 && reply;
      });
      const second = join(project.repo, '.forks/second');
      assert.deepEqual([listing.runs[0], listing.waiting[0].uncollected], [second, 1]);
      const { total_usd: here } = await project.ok('usage');
      const all = await project.ok('usage', '--everywhere');
      assert.deepEqual(
        all.rows.map(({ run, cost_usd }) => [run, cost_usd]),
        [
          [project.runDir, here],
          [second, 0.01],
        ].reverse(),
      );
      assert.ok(Math.abs(all.total_usd - here - 0.01) < 1e-9);
      await project.ok('wait', '--run', 'second');
    },
  );

  await t.test('logs has the whole output of a setup and a check, in pages', async () => {
    const print = `node -e "console.log('cause\\n' + '語'.repeat(9000) + '\\n' + 'line\\n'.repeat(3000))"`;
    const expected = `cause\n${'語'.repeat(9000)}\n${'line\n'.repeat(3000)}\n`;
    const outputOf = async (...args) => {
      let text = '';
      for (let page = { cursor: 0, more: true }; page.more; ) {
        page = await project.ok('logs', ...args, '--cursor', String(page.cursor));
        assert.ok(Buffer.byteLength(JSON.stringify(page)) <= 24_000);
        text += page.entries.map((entry) => entry.text).join('');
      }
      return text;
    };
    await fork('unprepared', 'Go.', '--setup', `${print}; exit 1`);
    assert.equal(await outputOf('unprepared'), expected);
    const { reply } = await fork('traced', 'Go.', '--check', 'seq 1000; echo "last $?"; false');
    assert.match(reply.results[0].reason_detail, /^`seq 1000.*….*\nlast 0$/s);
    await fork('checked', 'Go.', '--setup', print, '--check', 'printf checked');
    assert.match(await outputOf('checked'), /^The setup printed \d+ bytes.*workingchecked$/);
    assert.equal(await outputOf('checked', '--step', 'setup'), expected);
  });

  await t.test(
    'long answers are cut before a row is left out, and `wait` points here',
    async () => {
      const tasks = Array.from({ length: 13 }, (_, index) => ({ name: `n${index}` }));
      const prompt = answering('x'.repeat(5000));
      const { reply } = await fork('long', prompt, '--tasks', JSON.stringify(tasks));
      assert.match(reply.hint, /did not fit\. `forks results/);
      const capped = await project.forks(['results', 'long-*']);
      assert.ok(Buffer.byteLength(capped.stdout) <= 24_000);
      assert.deepEqual(
        [capped.reply.results.length, capped.reply.results[0].truncated],
        [13, true],
      );
      const whole = await rowsOf('long-*', '--full');
      assert.deepEqual(new Set(whole.map(({ answer }) => answer.length)), new Set([5000]));
      const table = await project.forks(['results', 'long-*', '--format', 'text']);
      assert.match(table.stdout, /^long-n12 +✓ ok +\$0\.0100 +x+…$/m);
      await project.ok('wait');
    },
  );

  await t.test(
    'attempts are compared before one is merged, and its rivals are not redone',
    async () => {
      const flags = ['--attempts', '3', '--worktree', '--check', 'test $FORKS_NAME != bug-1'];
      await fork('bug', doing('echo $FORKS_CHILD > bug'), ...flags);
      assert.equal((await project.ok('results', 'bug-*')).next, 'forks diff bug-2 --patch');
      await project.ok('merge', 'bug-2');
      const { results, next } = await project.ok('results', 'bug-*');
      assert.deepEqual(
        [results.map(({ landing }) => landing), next],
        [['superseded', 'merged', 'superseded'], null],
      );
      assert.deepEqual((await project.ok('redo', 'bug-*')).jobs, []);
    },
  );

  await t.test('a damaged record spoils its own row only', async () => {
    await fork('torn', 'Go.', '--tasks', '[{"name": "a"}, {"name": "b"}]');
    writeFileSync(project.jobFile('torn-a.1', 'result.json'), '{');
    const rows = await rowsOf('torn-*');
    assert.deepEqual(
      rows.map(({ reason, cost_usd }) => [reason, cost_usd]),
      [
        ['record_damaged', null],
        [null, 0.01],
      ],
    );
  });
});

test('10,000 results stream in under 150 MB', async (t) => {
  const project = await standInProject(t);
  await project.ok('fork', 'api', 'model', '--prompt', 'Go.', '--wait');
  const spec = project.record('model.1', 'spec');
  const result = project.record('model.1', 'result');
  const output = { findings: [{ title: 'x'.repeat(5000) }, { title: 'y' }] };
  for (let number = 1; number <= 10_000; number++) {
    const identity = { name: `f-${number}`, job: `f-${number}.1` };
    const records = {
      spec: { ...spec, ...identity, task: { line: `src/${number}.js` } },
      result: { ...result, ...identity, output, answer: JSON.stringify(output) },
    };
    mkdirSync(project.jobFile(identity.job, ''));
    for (const [name, record] of Object.entries(records)) {
      writeFileSync(project.jobFile(identity.job, `${name}.json`), JSON.stringify(record));
    }
  }

  const probe = join(project.home, 'peak.cjs');
  writeFileSync(probe, `process.on('exit', () => console.error(process.resourceUsage().maxRSS));`);
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(probe)}` };
  for (const [flags, lines] of [
    [['--format', 'csv'], 10_001],
    [['--format', 'jsonl', '--each', 'findings'], 20_000],
  ]) {
    const { stdout, stderr } = await project.forks(['results', 'f-*', ...flags], { env });
    const megabytes = Number(stderr) / 1000;
    t.diagnostic(`${flags.join(' ')}: ${megabytes} MB`);
    assert.equal(stdout.split('\n').length - 1, lines);
    assert.ok(megabytes > 0 && megabytes < 150, stderr);
  }
});
