import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { trainedProject, write } from '../support/project.ts';
import { forksLine, inTerminal, NEEDS_ISOLATION, withoutNetwork } from '../support/terminal.ts';
import { until } from '../support/until.ts';

function skipFirstQuestions({ home, repo, env }) {
  const answers = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY.slice(-20)], rejected: [] },
    projects: { [repo]: { hasTrustDialogAccepted: true } },
  };
  const file = join(home, '.claude.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...answers }));
}

test(
  'open --take-over keeps the work and the cost of a running fork',
  NEEDS_ISOLATION,
  async (t) => {
    const project = await trainedProject(t);
    skipFirstQuestions(project);
    const draft = { text: 'I will write a draft.', tools: [write('draft.txt', 'half done')] };
    const prompt = scripted(draft, { gate: 'never' });
    await project.ok('fork', 'api', 'busy', '--worktree', '--prompt', prompt);
    await project.ok('fork', 'api', 'later', '--with-results', 'busy', '--prompt', 'Go.');
    await until(async () => (await project.show('busy')).turns === 2);

    await project.refuses('bad_usage', ['open', 'busy', '--take-over']);
    const early = await inTerminal(t, project, forksLine('open', 'later', '--take-over')).done;
    assert.match(early.screen, /has not begun/);
    assert.equal((await project.show('later')).status, 'queued');
    assert.equal((await project.show('busy')).status, 'running');

    const terminal = inTerminal(
      t,
      project,
      withoutNetwork(forksLine('open', 'busy', '--take-over')),
    );
    // The interface moves the cursor in place of printing spaces.
    const said = /will\s*write\s*a\s*draft/;
    await until(() => said.test(terminal.screen) || terminal.code !== undefined);
    assert.match(terminal.screen, said);
    const job = await project.show('busy');
    assert.deepEqual([job.status, job.reason_detail], ['killed', 'A person took it over.']);
    assert.equal(project.git('show', `${job.branch}:draft.txt`), 'half done');
    const [booked, ...again] = project.ledger().filter((line) => line.job === 'busy.1');
    assert.ok(booked.cost_usd > 0);
    assert.deepEqual(again, []);

    await project.refuses('busy', ['continue', 'busy', '--prompt', 'Go on.']);
    terminal.type('/exit');
    await until(() => terminal.screen.includes('/exit'));
    terminal.type('\r');
    assert.equal((await terminal.done).code, 0);
  },
);
