import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pullRequestText } from '../../frontends/cli/export/pull-request.ts';

function rows(count, answer) {
  return Array.from({ length: count }, (_, index) => ({
    name: `t-${index}`,
    title: `Task ${index}`,
    status: 'ok',
    answer,
    insertions: 1,
    deletions: 0,
    merged: true,
    cost_usd: 0.01,
  }));
}

test("a pull request's text fits however many forks it has, and says what it leaves out", () => {
  const [some, many, most] = [45, 900, 5000].map((count) =>
    pullRequestText(rows(count, 'An ordinary report. '.repeat(100))),
  );
  for (const { length } of [some, many, most]) assert.ok(length > 64_000 && length < 65_536);
  assert.equal(some.match(/^> An ordinary.*…$/gm).length, 45);
  assert.match(many, /\| t-899 \|.*\d+ more reports did not fit\.$/s);
  assert.match(most, /^5000 forks.*\d+ more table rows did not fit\.$/s);
});

test("a review's verdict is quoted, and is inert", () => {
  const [row] = rows(1, 'Done.');
  const text = pullRequestText([{ ...row, review: { approve: true, reason: 'Fixes #12' } }]);
  assert.match(text, /> Done\.\n\n> Review: approved\. Fixes #&#8203;12$/);
});
