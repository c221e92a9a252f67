import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { callerVariables } from '../../../drivers/caller.ts';
import { sessions } from '../../../drivers/claude/sessions.ts';
import { cacheObstacles } from '../../../supervisor/plan/adoption.ts';

const AT = '2026-01-01T12:00:00.000Z';
const CWD = join(tmpdir(), 'project');

const prompt = (content = 'Hello') => ({ type: 'user', cwd: CWD, message: { content } });
const reply = (fields = {}, message = {}) => ({
  type: 'assistant',
  timestamp: AT,
  cwd: CWD,
  effort: 'high',
  requestedModel: 'claude-opus-5-6[1m]',
  promptCacheRequested: '1h',
  message: {
    model: 'claude-opus-5-6',
    usage: { input_tokens: 3, cache_read_input_tokens: 40_000, output_tokens: 50 },
    ...message,
  },
  ...fields,
});

function claudeHome(t) {
  const home = mkdtempSync(join(tmpdir(), 'forks-sessions-'));
  t.after(() => rmSync(home, { recursive: true }));
  mkdirSync(join(home, 'projects/any'), { recursive: true });
  const save = (id, lines) => {
    const path = join(home, 'projects/any', `${id}.jsonl`);
    const texts = lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line)));
    writeFileSync(path, texts.join('\n'));
    return { id, path };
  };
  return { home, save };
}

test("a transcript is read up to the model's last reply in the main conversation", (t) => {
  const { save } = claudeHome(t);
  const tools = ['Agent', 'Bash', 'Read', 'mcp__db__query'].map((name) => ({ name }));
  const saved = sessions.read(
    save('a', [
      prompt([{ type: 'text', text: 'Pinned', cache_control: { type: 'ephemeral' } }]),
      { type: 'api-request-shape', shape: { tools } },
      reply({ effort: 'low' }),
      reply({ cwd: join(CWD, 'src') }),
      reply({ isSidechain: true, requestedModel: 'haiku' }),
      reply({ effort: undefined }, { model: '<synthetic>', usage: {} }),
      '{"type":"assistant","mess',
    ]),
  );
  const { session, cwd, model, effort, traits } = saved;
  assert.deepEqual([cwd, model, effort], [CWD, 'claude-opus-5-6[1m]', 'high']);
  assert.deepEqual([session.tokens, session.granted_ttl_s], [40_003, 3600]);
  assert.deepEqual([saved.tools, traits.keeps_user_mcp, traits.pins], [['Bash', 'Read'], true, 1]);
  assert.equal(sessions.read(save('b', [prompt(), 'not JSON'])), null);
});

test('an MCP call names its session, whichever the server was started in', (t) => {
  const { home, save } = claudeHome(t);
  const env = {
    CLAUDE_CODE_SESSION_ID: 'cleared',
    ...callerVariables({ 'claudecode/toolUseId': 'toolu_1' }),
  };
  save('cleared', [prompt(), reply()]);
  assert.equal(sessions.current(home, env).isSaved, false);
  const { path } = save('caller', [prompt(), reply({}, { content: [{ id: 'toolu_1' }] })]);
  utimesSync(path, 1000, 1000);
  assert.deepEqual(sessions.current(home, env), { id: 'caller', isSaved: true });
  assert.deepEqual(callerVariables({ threadId: '../other' }), {});
});

test("whatever keeps a branch from the session's cache is named", () => {
  const session = { requested_at: AT, granted_ttl_s: 300 };
  const same = { model: 'm', effort: 'high', tools: ['Bash'] };
  const found = { session, ...same, offeredTools: ['Agent', 'Bash'] };
  const profile = { ...same, removed_tools: [], json_schema: null, agent: null };
  const cases = [
    [{}, 299, /^$/],
    [{ tools: ['Agent'] }, 0, /^$/],
    [{}, 3600, /expired, after 60 minutes/],
    [{ model: 'other' }, 0, /its model is m, not other/],
    [{ tools: ['Bash', 'Glob'] }, 0, /--tools adds Glob/],
    [{ removed_tools: ['Read'] }, 0, /takes Read away/],
    [{ json_schema: {} }, 0, /--json-schema/],
  ];
  for (const [change, idleS, expected] of cases) {
    const now = Date.parse(AT) + idleS * 1000;
    assert.match(cacheObstacles(found, { ...profile, ...change }, now).join(), expected);
  }
});
