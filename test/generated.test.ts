import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { generatedFiles } from '../scripts/generate/files.ts';
import { ROOT } from './support/project.ts';

test('the generated files are current', () => {
  const stale = Object.entries(generatedFiles())
    .filter(([path, text]) => readFileSync(join(ROOT, path), 'utf8') !== text)
    .map(([path]) => path);
  assert.deepEqual(stale, [], 'Run `npm run generate`.');
});
