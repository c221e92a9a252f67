import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { reader } from '../../../drivers/claude/reader.ts';
import { BUILT_IN_PRICES } from '../../../registry/prices.ts';
import { StreamState } from '../../../supervisor/job/stream-state.ts';
import { LineSplitter, MAX_LINE_BYTES } from '../../../system/lines.ts';
import { holds } from '../../support/properties.ts';

function recorded(name) {
  const text = readFileSync(
    new URL(`../../fixtures/claude/${name}.jsonl`, import.meta.url),
    'utf8',
  );
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

function bytesOf(events) {
  return Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
}

function tallyOf(chunks, parentTotalUsd = 0) {
  const read = reader(
    {
      kind: 'fork',
      profile: { model: null },
      parent: { total_usd: parentTotalUsd },
      resumes: null,
    },
    {},
  );
  const splitter = new LineSplitter();
  const state = new StreamState(BUILT_IN_PRICES);
  const lines = [...chunks.flatMap((chunk) => splitter.push(chunk)), ...splitter.flush()];
  for (const event of lines.flatMap(({ text }) => read(text))) state.add(event);
  return state;
}

const costOf = (state) => Number(state.meter.total().costUsd.toFixed(7));

test("a call's cost is its own, not the session's total", () => {
  const state = tallyOf([bytesOf(recorded('fork-hit'))]);
  assert.deepEqual([costOf(state), state.turns, state.meter.hasUnbilled()], [0.0228571, 2, false]);
});

test('with an agent that reports only totals, a $1.00 base and forks at $1.10 and $1.20 cost $1.30', () => {
  const reporting = (total) => {
    const events = recorded('fork-hit');
    Object.assign(events.at(-1), {
      model_usage_since_last_result: undefined,
      total_cost_usd: total,
    });
    return [bytesOf(events)];
  };
  const costs = [
    tallyOf(reporting(1), 0),
    tallyOf(reporting(1.1), 1),
    tallyOf(reporting(1.2), 1),
  ].map(costOf);
  assert.deepEqual(costs, [1, 0.1, 0.2]);
  const restarted = tallyOf(reporting(0.02), 1);
  assert.ok(
    costOf(restarted) > 0.02 && restarted.meter.hasUnbilled(),
    'a restarted total is metered',
  );
});

test('events that repeat a message id count once, with its final output', () => {
  const state = tallyOf([bytesOf(recorded('partial-messages').slice(0, -1))]);
  assert.deepEqual(
    [state.turns, costOf(state), state.meter.total().usage.output_tokens],
    [1, 0.003082, 10],
  );
});

test('several results add up, subagents and compaction included', () => {
  for (const name of ['interrupt', 'subagent', 'error-400-too-long']) {
    const events = recorded(name);
    const bills = events.flatMap((event) =>
      Object.values(event.model_usage_since_last_result ?? {}),
    );
    const billed = bills.reduce((sum, { costUSD }) => sum + costUSD, 0);
    assert.ok(billed > 0);
    assert.equal(costOf(tallyOf([bytesOf(events)])), Number(billed.toFixed(7)), name);
  }
});

test('failures keep their reasons, and an interrupt is not an ending', () => {
  const endingOf = (name) => tallyOf([bytesOf(recorded(name))]).result.ending;
  assert.equal(endingOf('error-400-too-long').reason, 'prompt_too_long');
  assert.deepEqual(
    [endingOf('no-key').reason, endingOf('no-key').api_error_status],
    ['auth', null],
  );
  assert.equal(endingOf('sigint'), null);
});

test('a model with no price costs null, not 0', () => {
  const text = bytesOf(recorded('fork-hit').slice(0, -1))
    .toString()
    .replaceAll('claude-sonnet-5-6', 'other');
  assert.equal(tallyOf([Buffer.from(text)]).meter.total().costUsd, null);
});

function streamed(startUsage, endUsage) {
  const message = { id: 'msg_1', model: 'claude-sonnet-5-6', usage: startUsage };
  return [
    { type: 'stream_event', event: { type: 'message_start', message } },
    { type: 'assistant', message },
    { type: 'stream_event', event: { type: 'message_delta', usage: endUsage } },
  ];
}

test("a gateway's rough first count gives no verdict, and is replaced by its last", () => {
  const last = { input_tokens: 5, cache_read_input_tokens: 30_000, output_tokens: 7 };
  const events = streamed({ input_tokens: 29_000 }, last);
  assert.equal(tallyOf([bytesOf(events.slice(0, 2))]).firstResponse, null);
  const state = tallyOf([bytesOf(events)]);
  const usage = {
    input_tokens: 5,
    cache_read_tokens: 30_000,
    cache_write_tokens: 0,
    output_tokens: 7,
  };
  assert.deepEqual([state.firstResponse.usage, state.meter.total().usage], [usage, usage]);
});

test('with no counts at all there is no verdict, and the cost is unknown', () => {
  const bill = { 'claude-sonnet-5-6': { costUSD: 0 } };
  const result = { type: 'result', subtype: 'success', model_usage_since_last_result: bill };
  const state = tallyOf([
    bytesOf([...streamed({ input_tokens: 0 }, { output_tokens: 0 }), result]),
  ]);
  assert.deepEqual([state.firstResponse, state.meter.total().costUsd], [null, null]);
});

test("a Stop hook's further work adds to the answer", () => {
  const says = (...content) => ({ type: 'assistant', message: { content } });
  const events = [
    says({ type: 'text', text: 'Fixed.' }),
    { type: 'user', message: { content: 'Stop hook feedback:\nRun the tests.' } },
    says({ type: 'tool_use', name: 'Bash', input: {} }),
    says({ type: 'text', text: 'They pass.' }),
    { type: 'result', subtype: 'success', result: 'They pass.' },
  ];
  assert.equal(tallyOf([bytesOf(events)]).result.answer, 'Fixed.\n\nThey pass.');
});

test('no chunking, and no damaged line, changes the answer or the cost', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.uint8Array(), fc.json())));
  holds(fc.string({ unit: 'binary' }), fc.array(fc.nat()), damage, (answer, cuts, insertions) => {
    const events = recorded('fork-hit');
    events.at(-1).result = answer;
    const lines = events.map((event) => bytesOf([event]));
    for (const [at, junk] of insertions)
      lines.splice(at % lines.length, 0, Buffer.concat([Buffer.from(junk), Buffer.from('\n')]));
    const bytes = Buffer.concat(lines);
    const edges = [0, ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b)];
    const state = tallyOf(edges.map((edge, index) => bytes.subarray(edge, edges[index + 1])));
    assert.deepEqual([state.result.answer, costOf(state)], [answer, 0.0228571]);
  });
});

test('no value in any field crashes the reader, or gives a cost that is not an amount', () => {
  const names = fc.constantFrom('partial-messages', 'subagent', 'no-key');
  holds(
    names,
    fc.array(fc.tuple(fc.nat(), fc.oneof(fc.jsonValue(), fc.constantFrom(-1e9, 1e308)))),
    (name, changes) => {
      const events = recorded(name);
      const slots = [];
      JSON.stringify(events, function collect(key, value) {
        // Amounts are few among the fields, and matter most.
        if (key) slots.push(...Array(/Tokens|_tokens|USD/.test(key) ? 10 : 1).fill([this, key]));
        return value;
      });
      for (const [at, value] of changes) Reflect.set(...slots[at % slots.length], value);
      const { costUsd } = tallyOf([bytesOf(events)]).meter.total();
      assert.ok(costUsd === null || (Number.isFinite(costUsd) && costUsd >= 0));
    },
  );
});

test('an endless line is dropped as it comes, and the next one is read', () => {
  const splitter = new LineSplitter();
  const megabyte = Buffer.alloc(1 << 20, 'x');
  for (let sent = 0; sent <= MAX_LINE_BYTES; sent += megabyte.length) splitter.push(megabyte);
  assert.deepEqual(
    splitter.push(Buffer.from('x\nnext\n')).map(({ text }) => text),
    ['next\n'],
  );
});

test('thousands of responses and denials leave the state small, and its sum right', () => {
  const usage = { output_tokens: 100 };
  const events = Array.from({ length: 5000 }, (_, index) => [
    { type: 'assistant', message: { id: `m${index}`, model: 'claude-sonnet-5-6', usage } },
    { type: 'system', subtype: 'permission_denied', tool_name: 'Bash' },
  ]);
  const state = tallyOf([bytesOf(events.flat())]);
  assert.deepEqual([state.turns, costOf(state), state.denials.length], [5000, 5, 50]);
});
