import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hintFor } from '../../commands/views/hints.ts';

const command = (text, rule) => ({ tool: 'Bash', input: { command: text }, rule });
const EDIT_OF_CHECKOUT = { tool: 'Edit', input: { file_path: '/shop/a.js' }, rule: 'Edit' };
const SPEC = { kind: 'fork', settings: {}, worktree: { repo: '/shop' } };

for (const [title, denial, changed, expected] of [
  ['a command', command('npx tsc', 'Bash(npx tsc:*)'), [], /--sandbox.*--allowed-tools/],
  ['git stash, which nothing allows', command('git stash', 'Bash(git stash:*)'), [], /^null$/],
  ['the checkout, with no work done', EDIT_OF_CHECKOUT, [], /reached for the main checkout/],
  ['the checkout, before its own copy', EDIT_OF_CHECKOUT, ['a.js'], /^null$/],
]) {
  test(`the hint after a denial of ${title}`, () => {
    const result = { status: 'ok', denials: [denial], files_changed: changed };
    assert.match(String(hintFor(result, SPEC)), expected);
  });
}
