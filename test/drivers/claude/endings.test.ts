import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { API_ERRORS, endingOf, TERMINAL_REASONS } from '../../../drivers/claude/endings.ts';

const SDK_TYPES = readFileSync(
  new URL('../../../node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts', import.meta.url),
  'utf8',
);

function membersOf(type) {
  const union = SDK_TYPES.match(new RegExp(`type ${type} = ([^;]*);`))[1];
  return [...union.matchAll(/'([^']*)'/g)].map(([, member]) => member).sort();
}

const success = (fields) => ({ type: 'result', subtype: 'success', is_error: false, ...fields });

test('every error and terminal reason of the pinned Agent SDK is mapped', () => {
  assert.deepEqual([...API_ERRORS.keys()].sort(), membersOf('SDKAssistantMessageError'));
  assert.deepEqual([...TERMINAL_REASONS.keys()].sort(), membersOf('TerminalReason'));
});

test('a "success" is ok only if the turn ran to its end', () => {
  const isOk = (reason) =>
    endingOf(success({ terminal_reason: reason }), 'fork', null)?.status === 'ok';
  assert.deepEqual(membersOf('TerminalReason').filter(isOk), ['completed', 'stop_hook_prevented']);

  const unknown = endingOf(success({ terminal_reason: 'not_yet_invented' }), 'fork', null);
  assert.deepEqual([unknown.status, unknown.reason], ['failed', 'agent_error']);
  assert.match(unknown.reason_detail, /not_yet_invented/);
});

test('an API error says whether the next job would meet it too', () => {
  const cases = [
    ['billing_error', 400, 'api_error', 'credit'],
    ['account_on_hold', 403, 'api_error', 'credit'],
    ['unknown', 402, 'api_error', 'credit'],
    ['rate_limit', 429, 'api_error', 'overload'],
    ['server_error', 529, 'api_error', 'overload'],
    ['server_error', undefined, 'api_error', 'overload'],
    ['not_yet_invented', 503, 'api_error', 'overload'],
    ['not_yet_invented', undefined, 'api_error', undefined],
    ['invalid_request', 400, 'api_error', undefined],
    ['cloud_credential_error', undefined, 'auth', undefined],
    ['model_not_found', 404, 'model_refused', undefined],
    ['rate_limit', 429, 'usage_limit', undefined, 'usage_limit_reached'],
  ];
  for (const [code, status, reason, fault, api_error] of cases) {
    const fields = { is_error: true, terminal_reason: 'api_error', api_error_status: status };
    const ending = endingOf(success({ ...fields, api_error }), 'fork', code);
    assert.deepEqual([ending.reason, ending.shared_fault], [reason, fault], `${code} ${status}`);
  }
});
