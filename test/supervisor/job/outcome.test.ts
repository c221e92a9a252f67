import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failed, killed, OK } from '../../../registry/result.ts';
import { agentEnding } from '../../../supervisor/job/outcome.ts';

const NOTHING = { result: null, fatal: null, turns: 1, stop: null, exitCode: 0, signal: null };
const stop = killed('requested', null);
const success = { ending: OK };

const CASES = [
  [{ result: success }, 'ok'],
  [{ result: success, stop }, 'ok'],
  [{ result: success, unwatched: 'rebooted' }, 'ok'],
  [{ result: success, turns: 0 }, 'failed no_result'],
  [{ result: success, fatal: failed('model_refused', '') }, 'failed model_refused'],
  [{ result: { ending: failed('api_error', '') }, stop }, 'failed api_error'],
  [{ result: { ending: null }, stop }, 'killed requested'],
  [{ fatal: failed('auth', '') }, 'failed auth'],
  [{ unwatched: 'supervisor_died' }, 'lost supervisor_died'],
  [{ unwatched: 'rebooted' }, 'lost rebooted'],
  [{ exitCode: 127 }, 'failed spawn_failed'],
  [{ exitCode: 1 }, 'failed agent_error'],
  [{ exitCode: 137, signal: 'SIGKILL' }, 'failed no_result'],
  [{}, 'failed no_result'],
];

test("an agent's ending follows from what it left", () => {
  for (const [evidence, expected] of CASES) {
    const { status, reason } = agentEnding({ ...NOTHING, ...evidence });
    assert.equal([status, reason].filter(Boolean).join(' '), expected, JSON.stringify(evidence));
  }
});
