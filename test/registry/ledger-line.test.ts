import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { LedgerEntrySchema, ledgerEntry, readUsualLine } from '../../registry/ledger-line.ts';
import { parseRecord, serializeRecord } from '../../system/records.ts';
import { holds } from '../support/properties.ts';

const tokens = fc.nat(1e9);
const usd = fc.integer({ min: -1e9, max: 1e9 }).map((millionths) => millionths / 1e6);
const result = fc.record({
  job: fc.constantFrom('api.1', 'Auth_review-2.13'),
  kind: fc.constantFrom('train', 'fork', 'continue', 'revive'),
  base: fc.constant('api'),
  model: fc.constantFrom('claude-sonnet-5-6[1m]', 'gpt-6.1'),
  status: fc.constantFrom('ok', 'failed', 'lost'),
  ended_at: fc.constant('2026-12-25T14:43:27.619Z'),
  cost_usd: usd,
  cost_estimated: fc.boolean(),
  usage: fc
    .tuple(tokens, tokens, tokens, tokens)
    .map(([input_tokens, cache_read_tokens, cache_write_tokens, output_tokens]) => ({
      input_tokens,
      cache_read_tokens,
      cache_write_tokens,
      output_tokens,
    })),
  cache: fc.record({ verdict: fc.constantFrom('hit', 'partial', 'miss') }),
  findings: fc.record({ saved_usd: usd, limit_windows: fc.constant([]) }),
});
const line = result.map((given) => serializeRecord(ledgerEntry(given)).trimEnd());
const bySchema = (text) => parseRecord(text, LedgerEntrySchema, 'ledger');

test('the quick reader takes the lines that we write, and reads them as the schema does', () => {
  holds(line, (text) => assert.deepEqual(readUsualLine(text), bySchema(text)));
});

test('the quick reader takes no damaged line that the schema would refuse or read otherwise', () => {
  holds(line, fc.constantFrom('', '0', '-', '.', 'e', '"', '\\', 'x', '}'), (text, wrong) => {
    for (let at = 0; at < text.length; at++) {
      const damaged = text.slice(0, at) + wrong + text.slice(at + 1);
      const entry = readUsualLine(damaged);
      if (entry) assert.deepEqual(entry, bySchema(damaged));
    }
  });
});
