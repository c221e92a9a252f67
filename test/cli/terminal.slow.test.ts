import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import stringWidth from 'string-width';
import { act, standInProject } from '../support/project.ts';
import { forksLine, inTerminal, NEEDS_PTY } from '../support/terminal.ts';
import { until } from '../support/until.ts';
import { forksDoing } from '../support/worktrees.ts';

const ESC = '\u001b';
const ANSWER = `${ESC}]0;title\u0007${ESC}[2J\u009b5m${'翻訳を確認しました。'.repeat(8)}`;

async function terminalProject(t) {
  const project = await standInProject(t);
  const start = (args, options) => inTerminal(t, project, forksLine(...args), options);
  return { project, start, run: (args, options) => start(args, options).done };
}

test('on a terminal', NEEDS_PTY, async (t) => {
  // Subtests that add jobs have a project of their own.
  const { project: finished, run } = await terminalProject(t);
  const answer = act('respond', { result: { result: ANSWER } });
  await finished.ok('fork', 'api', 'slow', '--prompt', answer, '--wait');

  await t.test(
    'a launch names the orphan rule; wait, list --watch and logs --follow are live',
    async (t) => {
      const { project, start, run } = await terminalProject(t);
      const gate = join(project.root, 'gate');
      const prompt = act('respond', { untilFile: gate }, { result: { result: ANSWER } });
      const { screen } = await run(['fork', 'api', 'slow', '--prompt', prompt]);
      assert.match(screen, /^✓ Launched slow\.1\n.*nobody calls forks for 20 min.*`--unattended`/s);

      // A terminal that reports no size must be drawn on all the same.
      const waiting = start(['wait'], { columns: 0, rows: 0 });
      const piped = inTerminal(t, project, `${forksLine('wait', 'slow')} | cat`);
      const watching = start(['list', '--watch']);
      const short = start(['list', '--watch'], { rows: 5 });
      const following = start(['logs', 'slow', '--follow']);
      for (const terminal of [waiting, piped]) {
        await until(() => /^. ─+ 0\/1 · \d+ s · 1 running, 0 queued$/.test(terminal.screen));
      }
      await until(() => /^slow\.1 +● running/m.test(watching.screen));
      await until(() =>
        /^1 running.*\n\n.*\n\d+ more lines · Watching/.test(short.screen.replace(/BASE.*\n/, '')),
      );
      await until(() => following.screen === '● working');

      writeFileSync(gate, '');
      assert.match((await waiting.done).screen, /^(✓ slow\.1 {2}ok|No new results)/);
      assert.equal(JSON.parse((await piped.done).screen).results[0].job, 'slow.1');
      assert.equal((await following.done).screen, '● working\n✓ slow.1  ok');
      await until(() => /^slow\.1 +✓ ok/m.test(watching.screen));
      assert.equal(watching.screen.match(/^JOB /gm).length, 1, 'a frame replaces the one before');
      for (const terminal of [watching, short]) {
        terminal.type('\u0003');
        assert.equal((await terminal.done).code, 130);
      }
    },
  );

  await t.test("views fit a narrow window, and the agent's sequences never reach it", async () => {
    const views = [
      [['list'], /^slow\.1 +✓ ok .*翻訳.*…$/m],
      [['wait', 'slow'], /^✓ slow\.1 {2}ok · cache hit · \$0\.0100\n {2}翻訳/],
      [['show', 'slow'], /^Answer\n翻訳/m],
      [['usage'], /^\$0\.0200 spent · \$\S+ saved.*^Cache hits +100%.*^slow\.1 .*\$0\.0100$/ms],
      [
        ['fork', 'api', 'x', '--prompt', ANSWER, '--dry-run'],
        /^Dry run\. 1 task would start\.\n\n○ x\n {2}翻訳.*^Estimate: \$/ms,
      ],
      [['where'], /^Billing +api key$/m],
      [['ping'], /^- api {2}skipped/],
      [['kill', '--all'], /^No job was running/],
    ];
    const env = { NO_COLOR: '1' };
    for (const [args, expected] of views) {
      const { raw, screen } = await run(args, { columns: 50, env });
      assert.match(screen, expected);
      // The brief has the sequence as JSON spells it, which is harmless.
      assert.doesNotMatch(raw, /[^\P{Cc}\r\n]|(?<!\\u001b\]0;)title/u);
      for (const line of screen.split('\n')) assert.ok(stringWidth(line) <= 50, line);
    }
  });

  await t.test('there is colour, unless the terminal is dumb or JSON is asked for', async () => {
    assert.ok((await run(['list'])).raw.includes(`${ESC}[32m✓ ok${ESC}[39m`));
    assert.ok(!(await run(['list'], { env: { TERM: 'dumb' } })).raw.includes(ESC));
    const { raw } = await run(['show', 'slow', '--json']);
    assert.equal(JSON.parse(raw).job.answer, ANSWER);
    assert.doesNotMatch(raw.trimEnd(), /\p{Cc}/u);
  });

  await t.test('diff, merge and clean say how each fork fared', async (t) => {
    const { project, start, run } = await terminalProject(t);
    await forksDoing(project, { one: "printf 'one\\033[2J\\n' > a.txt", two: 'echo two > a.txt' });
    const diffed = await run(['diff', 'one', '--patch']);
    assert.match(diffed.screen, /^a\.txt {2}added {2}\+1$/m);
    assert.ok(diffed.raw.includes(`${ESC}[32m+one\\u001b[2J${ESC}[39m`));

    // The check lasts until its progress has been seen.
    const seen = join(project.root, 'seen');
    const merging = start([
      'merge',
      '--all',
      '--check',
      `until [ -e ${seen} ]; do sleep 0.05; done`,
    ]);
    await until(() => /^. ─+ 0\/2 · .*one/.test(merging.screen));
    writeFileSync(seen, '');
    assert.match(
      (await merging.done).screen,
      /^✓ one {2}merged.*^✗ two {2}left out \(conflict\).*Files +a\.txt/ms,
    );
    assert.match((await run(['clean'])).screen, /^✓ one {2}removed .*^- two {2}kept: /ms);
  });

  await t.test('--brief - is refused rather than left to hang', async () => {
    const { code, screen } = await run(['fork', 'api', '--brief', '-']);
    assert.equal(code, 2);
    assert.match(screen, /^error: The brief on standard input .*\n hint: Pipe it in/);
  });
});
