import assert from 'node:assert/strict';
import { appendFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { unmendedFailures } from '../../registry/mended.ts';
import { Run } from '../../registry/run.ts';
import { serializeRecord } from '../../system/records.ts';

test('a failure stays until work of its name ends ok, also across the memo', (t) => {
  const run = new Run(mkdtempSync(join(tmpdir(), 'forks-')));
  t.after(() => rmSync(run.dir, { recursive: true }));
  run.create();
  const book = (job, kind, status) =>
    appendFileSync(run.path('ledger.jsonl'), serializeRecord({ job, kind, status }));
  const failed = () => unmendedFailures(run).map(({ job }) => job);

  book('api.1', 'train', 'failed');
  book('api.2', 'ping', 'failed');
  book('api.3', 'ping', 'ok');
  book('a.1', 'fork', 'timeout');
  for (let number = 0; number < 1000; number++) book(`other-${number}.1`, 'fork', 'ok');
  assert.deepEqual(failed(), ['api.1', 'a.1']);
  assert.ok(existsSync(run.indexPath('mended.json')));

  book('a.2', 'continue', 'ok');
  book('a.3', 'continue', 'killed');
  assert.deepEqual(failed(), ['api.1', 'a.3']);
});
