import assert from 'node:assert/strict';
import { test } from 'node:test';
import { titleOf } from '../../registry/task-title.ts';

const LONG = 'You are converting this package to TypeScript, one file at a time, in strict mode';

test('a title names the task in one line', () => {
  const cases = [
    ['Convert src/a.js to TypeScript.', { line: 'src/a.js' }, 'Convert src/a.js to TypeScript'],
    ['\n# Fix the race\n\nDetails.', undefined, 'Fix the race'],
    ['Audit this file:\r\nsrc/a.js', { line: 'src/a.js' }, 'src/a.js: Audit this file'],
    ['Fix it', { unused: 'elsewhere' }, 'Fix it'],
    ['Make it \u001b[31mred', undefined, 'Make it [31mred'],
    [
      `${LONG}: src/a.js`,
      { line: 'src/a.js' },
      'src/a.js: You are converting this package to TypeScript, one file at a …',
    ],
    [' \n', undefined, ''],
  ];
  for (const [brief, task, title] of cases) assert.equal(titleOf(brief, task), title);
});
