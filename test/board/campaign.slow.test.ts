// What a person does after a campaign: see how it went, decide what is stuck, and read the changes.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { untilResult } from '../support/jobs.ts';
import { doing } from '../support/worktrees.ts';
import { MARKUP, overflowOf, saying, shows, testSteps } from './page.ts';

testSteps('reviewing a campaign', async (view) => {
  const { project, page, step, panel, section, button } = view;
  const verdict = (approve, reason) => saying(JSON.stringify({ approve, reason }));
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const write = (name, text) => {
    writeFileSync(join(project.home, name), text);
    return join(project.home, name);
  };
  const campaign = (...flags) => project.forks(['campaign', file, '--run', 'default', ...flags]);
  const tasks = ['a', 'b', 'c'].map((name) => ({ name, prompt: doing(`echo ${name} > ${name}`) }));
  const list = write('tasks.json', JSON.stringify(tasks));
  const file = write('sweep.md', `---\nbase: api\ntasks: ${list}\nbudget_usd: 5\n---\n{prompt}\n`);
  const chart = page.getByRole('region', { name: 'Campaign' });
  const needs = page.getByRole('region', { name: 'Needs a person' });

  await step('the chart has the rounds, the forecast and the budget', async () => {
    const { reply } = await campaign('--pilot', '1');
    assert.deepEqual(reply.forecast, { tasks: 2, usd: 0.02 }, JSON.stringify(reply));
    await shows(chart.locator('tr'), /Pilot 1\s*3 to do · 1\slanded\s*\$0\.01/);
    await shows(chart.locator('tr'), /Forecast\s*~\$0\.02/);
    await shows(chart, /of \$5\.00.*2 more tasks would bring the run to about \$0\.04/);
    await campaign();
    await shows(chart, /done.*Round 2\s*2 to do · 2\slanded\s*\$0\.02\s*So far\s*0 left/);
  });

  await step('what needs a person comes first, grouped by its reason', async () => {
    const input = JSON.stringify([
      { name: 'pay', prompt: saying(`BLOCKED: No key for ${MARKUP}`) },
      { name: 'mail', prompt: saying(`BLOCKED: no key for ${MARKUP}.`) },
      { name: 'cast', prompt: doing('echo cast > cast'), review: verdict(false, 'It casts.') },
      { name: 'wide', prompt: doing('touch wide'), may_change: ['narrow'] },
      { name: 'good', prompt: doing('echo good > good'), review: verdict(true, 'Sound.') },
    ]);
    await project.exits(4, ['fork', 'api', '--tasks', '-', '--worktree', '--wait'], { input });
    await shows(page.getByRole('status'), '4 need a person');
    const groups = await needs.locator('li').allTextContents();
    assert.equal(groups.length, 3);
    assert.ok(groups[0].startsWith('blocked · 2') && groups[0].includes(MARKUP), groups[0]);
    await shows(needs.locator('li'), /vetoed.*It casts\..*cast/);
    await shows(needs.locator('li'), /out of scope.*change wide.*wide/);
    assert.ok((await needs.boundingBox()).y < (await chart.boundingBox()).y);
    assert.equal(await page.locator('img, b').count(), 0);
  });

  await step('keys go through the changes, each with its task, verdict and diff', async () => {
    await button('Read the changes (r)').waitFor();
    await press('r');
    await shows(panel, '1 of 6');
    const seen = [];
    for (let number = 1; number <= 6; number++) {
      await shows(panel, `${number} of 6`);
      await shows(section('Diff'), '1 file');
      seen.push(await panel.textContent());
      await press('j');
    }
    assert.ok(seen.some((text) => /Approved.*Sound\..*echo good > good.*\+good/s.test(text)));
    assert.ok(seen.some((text) => /It casts\..*Vetoed.*echo cast > cast.*\+cast/s.test(text)));
    await press('k');
    await shows(panel, '5 of 6');
    await page.goBack();
    await panel.waitFor({ state: 'detached' });
  });

  await step('a drop takes two presses, and can be undone', async () => {
    const landing = async () => (await project.ok('results', 'cast')).results[0].landing;
    await needs.getByRole('link', { name: 'cast' }).click();
    await button('Drop').waitFor();
    await press('d');
    await button('Confirm drop').waitFor();
    assert.equal(await landing(), 'unmerged');
    await press('d');
    await button('Undo drop').waitFor();
    assert.equal(await landing(), 'dropped');
    assert.equal(await page.locator('.fork-groups', { hasText: 'It casts.' }).count(), 0);
    await press('u');
    await button('Drop').waitFor();
    assert.equal(await landing(), 'unmerged');
  });

  await step('a comment is sent as a continue, from a phone too', async () => {
    await page.setViewportSize({ width: 340, height: 640 });
    await needs.getByRole('link', { name: 'pay' }).click();
    await button('Send').waitFor();
    await press('c');
    await page.keyboard.type('dj: the key is "7"');
    for (const selector of ['html', '.panel', '.panel-body']) {
      assert.equal(await overflowOf(page.locator(selector)), 0, selector);
    }
    await press('Escape', 'Control+Enter');
    await button('Confirm continue').waitFor();
    assert.equal(project.record('pay.2', 'spec'), null);
    await press('Control+Enter');
    await shows(panel, 'Sent as pay.2');
    await untilResult(project, 'pay.2');
    assert.equal(readFileSync(project.jobFile('pay.2', 'brief.md'), 'utf8'), 'dj: the key is "7"');
    await shows(page.locator('.verdict'), '3 need a person');
  });
});
