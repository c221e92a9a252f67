import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { readCampaignFile } from '../../commands/campaign/file.ts';
import { planCampaign } from '../../commands/campaign/plan.ts';
import { fork } from '../../commands/fork.ts';
import { init } from '../../commands/init.ts';
import { merge } from '../../commands/merge.ts';
import { train } from '../../commands/train.ts';
import { packagePath } from '../../system/package.ts';

const VERBS = { init, train, fork, merge };
const LINT = packagePath('templates/campaigns/lint.md');
const read = (path) => readCampaignFile(path, 'x.md', VERBS);

test('each template is a campaign', async () => {
  for (const name of ['lint', 'migrate', 'tests']) {
    const file = await read(packagePath(`templates/campaigns/${name}.md`));
    const { forking, into, recipe } = planCampaign(VERBS, file, {}, name);
    assert.deepEqual([forking.sandbox, forking.retries, into], [true, 1, name]);
    assert.equal(recipe.files[0], 'src/**');
  }
});

test('flags override keys, and each verb gets its own', async () => {
  const plan = planCampaign(VERBS, await read(LINT), { retries: 3, into: 'clean' }, 'lint');
  assert.deepEqual([plan.forking.retries, plan.merging.into], [3, 'clean']);
  assert.equal(plan.runSettings.budget_usd, 20);
});

test('a file reads the same however it was saved', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'forks-campaign-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const text = readFileSync(LINT, 'utf8');
  const saved = [
    `\uFEFF${text}`,
    text.replaceAll('\n', '\r\n'),
    Buffer.from(`\uFEFF${text}`, 'utf16le'),
    `\n${text.replaceAll('---', '--- ')}`,
  ];
  for (const bytes of saved) {
    writeFileSync(join(folder, 'x.md'), bytes);
    assert.deepEqual(await read(join(folder, 'x.md')), await read(LINT));
  }
});
