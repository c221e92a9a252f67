import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { codex } from '../../../drivers/codex/driver.ts';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { StreamState } from '../../../supervisor/job/stream-state.ts';

const THREAD = '01a2ac8e-5830-7152-a915-941c2e286741';
const STARTED = output({ type: 'thread.started', thread_id: THREAD });
const COMPLETED = output({ type: 'turn.completed', usage: { input_tokens: 150 } });

function output(line) {
  return [JSON.stringify(line), 'output'];
}

function rollout(type, payload) {
  return [JSON.stringify({ timestamp: '2026-01-01T00:00:00.000Z', type, payload }), 'transcript'];
}

function used(usage, thread_id = THREAD) {
  return rollout('token_usage_record', { thread_id, model: 'gpt-6.3-astra', usage });
}

function recorded(name) {
  const text = readFileSync(new URL(`../../fixtures/codex/${name}.jsonl`, import.meta.url), 'utf8');
  return text.split('\n').map((line) => [line, 'output']);
}

function tallyOf(lines, call = {}) {
  const lineage = { profile: { json_schema: null }, parent: null, resumes: null };
  const read = codex.reader({ kind: 'fork', ...lineage, ...call }, {});
  const tally = new StreamState(BUILT_IN_PRICES);
  for (const event of lines.flatMap(([text, source]) => read(text, source))) tally.add(event);
  return tally;
}

test('recorded failures get the shared reasons', () => {
  const expected = {
    'err-401': ['auth', 401],
    'err-no-key': ['auth', null],
    'err-429': ['api_error', 429],
    'err-500': ['api_error', null],
    'err-drop': ['api_error', null],
    'err-refused-bounded': ['api_error', null],
    'err-context-400': ['prompt_too_long', null],
    'err-quota': ['usage_limit', null],
    'err-usage-limit': ['usage_limit', null],
    'err-unknown-model': ['model_refused', null],
  };
  for (const [name, cause] of Object.entries(expected)) {
    const { result, blockedUntil } = tallyOf(recorded(name));
    assert.deepEqual([result.ending.reason, result.ending.api_error_status], cause, name);
    assert.equal(blockedUntil, null, 'a time of day in a message is no reset time');
  }
});

test('the first 401 is fatal, and a retried overload is not', () => {
  assert.equal(tallyOf(recorded('err-401').slice(0, 3)).fatal.reason, 'auth');
  assert.equal(tallyOf(recorded('err-500').slice(0, 3)).fatal, null);
});

test('a key in the query of an address is not repeated in the reason', () => {
  const message = 'unexpected status 401 Unauthorized, url: https://example.com/v1?key=secret';
  const { result } = tallyOf([output({ type: 'turn.failed', error: { message } })]);
  assert.doesNotMatch(result.ending.reason_detail, /secret/);
});

test('a brief that Codex will not take is prompt_too_long', () => {
  const line = 'Error: turn/start: Input exceeds the maximum length of 1048576 characters.';
  assert.equal(tallyOf([STARTED, [line, 'stderr']]).fatal.reason, 'prompt_too_long');
});

test('a fresh session in place of the resumed one is stopped, and never ok', () => {
  const tally = tallyOf(recorded('err-missing-name-resume'), { resumes: { id: THREAD } });
  assert.equal(tally.fatal.reason, 'session_missing');
  assert.equal(tally.result.ending.reason, 'session_missing');
});

test('where the base totals 100 tokens and its fork 150, 50 are booked', () => {
  const end = rollout('event_msg', { type: 'task_complete' });
  const copyOfBase = [used({ input_tokens: 100 }, 'base'), end];
  const laterTurn = used({ input_tokens: 1000 });
  const own = used({ input_tokens: 50, cached_input_tokens: 30, cache_write_input_tokens: 15 });
  const transcript = [rollout('turn_context', {}), ...copyOfBase, own, end, laterTurn];

  for (const order of [
    [STARTED, ...transcript, COMPLETED],
    [STARTED, COMPLETED, ...transcript],
  ]) {
    const { meter, result } = tallyOf(order);
    assert.deepEqual(meter.total(), {
      usage: { input_tokens: 5, cache_read_tokens: 30, cache_write_tokens: 15, output_tokens: 0 },
      costUsd: (5 * 8 + 30 * 0.4 + 15 * 10) / 1e6,
    });
    assert.deepEqual([result.ending.status, meter.hasUnbilled()], ['ok', false]);
  }
});

test('without a readable rollout the cost is unknown, not 0, and the answer is kept', () => {
  const { meter, result } = tallyOf(recorded('fork-tool'));
  assert.deepEqual([meter.total().costUsd, result.answer], [null, 'OK']);
  assert.match(result.ending.reason_detail, /no record of its tokens/);
});

test('with a JSON Schema, a fork whose answer is no JSON fails, and upkeep does not', () => {
  const lines = [...recorded('fork-tool'), used({ input_tokens: 1 })];
  const profile = { json_schema: { text: '{}' } };
  assert.equal(tallyOf(lines, { profile }).result.ending.reason, 'no_result');
  assert.equal(tallyOf(lines, { profile, kind: 'revive' }).result.ending.status, 'ok');
});

test('a sandbox that cannot start fails the job, and names the way out', () => {
  const aggregated_output = 'bwrap: Creating new namespace failed: Operation not permitted\n';
  const item = { type: 'command_execution', status: 'failed', aggregated_output };
  const lines = [STARTED, output({ type: 'item.completed', item }), used({}), COMPLETED];
  const { fatal, result } = tallyOf(lines);
  assert.match(fatal.reason_detail, /--permission-mode danger-full-access/);
  assert.deepEqual(result.ending, fatal);
});

test('any text is accepted from any source', () => {
  const line = fc.tuple(
    fc.oneof(fc.string(), fc.json()),
    fc.constantFrom('output', 'transcript', 'stderr'),
  );
  fc.assert(fc.property(fc.array(line), (lines) => tallyOf([STARTED, ...lines]).result === null));
});
