import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { codex } from '../../../drivers/codex/driver.ts';
import { scrub } from '../../../drivers/environment.ts';
import { jobSettingsOf } from '../../../registry/settings.ts';

const [ROOT, HEAD, FORK] = [1, 2, 3].map((n) => `01a2ac8e-5830-7152-a915-941c2e28674${n}`);
const PREPARED = `${JSON.stringify({ type: 'thread.started', thread_id: FORK })}\n`;

function scratchHome(t, prefix = 'codex-') {
  const home = mkdtempSync(join(tmpdir(), prefix));
  t.after(() => rmSync(home, { recursive: true }));
  return home;
}

function saveRollout(home, payload) {
  const folder = join(home, 'sessions/2026/01/01');
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `rollout-${payload.id}.jsonl`);
  writeFileSync(path, `${JSON.stringify({ note: 'é', type: 'session_meta', payload })}\n{}\n`);
  return path;
}

function callIn(home, changes = {}) {
  const profile = { model: null, effort: null, json_schema: null };
  return {
    ...{ kind: 'fork', profile, parent: { id: HEAD }, resumes: null, prompt: 'Work.', images: [] },
    marks: {},
    trust: { isGiven: false, changedByFork: [] },
    env: {},
    ...{
      home,
      cwd: home,
      jobDir: home,
      access: { note: join(home, 'notes/a.md'), guarded: [home] },
    },
    ...{ settings: jobSettingsOf({}), ...changes },
  };
}

test("a fork gets the first base's cache key, and a repeat changes nothing", (t) => {
  const home = scratchHome(t);
  saveRollout(home, { id: HEAD, session_id: ROOT });
  const path = saveRollout(home, { id: FORK, session_id: FORK, forked_from_id: HEAD });
  const expected = readFileSync(path, 'utf8').replace(
    `session_id":"${FORK}`,
    `session_id":"${ROOT}`,
  );
  for (const prepared of [PREPARED, PREPARED.replace(FORK, ROOT) + PREPARED]) {
    const { args, warnings } = codex.invocation(callIn(home), prepared);
    assert.deepEqual([args.slice(-3), warnings], [['resume', FORK, '-'], []]);
    assert.equal(readFileSync(path, 'utf8'), expected);
  }
});

test('a file that is not as expected is left alone, and the fork is plain, with a warning', (t) => {
  const home = scratchHome(t);
  saveRollout(home, { id: HEAD, session_id: ROOT });
  const cases = [
    [{ id: FORK, forked_from_id: HEAD }, PREPARED],
    [{ id: FORK, session_id: FORK, forked_from_id: ROOT }, PREPARED],
    [{ id: FORK, copy: { session_id: FORK }, session_id: FORK, forked_from_id: HEAD }, PREPARED],
    [{ id: FORK, session_id: FORK, forked_from_id: HEAD }, ''],
  ];
  for (const [payload, prepared] of cases) {
    const path = saveRollout(home, payload);
    const before = readFileSync(path, 'utf8');
    const { args, warnings } = codex.invocation(callIn(home), prepared);
    assert.deepEqual(args.slice(-3), ['fork', HEAD, '-']);
    assert.match(warnings[0], /cache key/);
    assert.equal(readFileSync(path, 'utf8'), before);
  }
});

test('an image under a folder with a comma in its name is passed without one', (t) => {
  const home = scratchHome(t, 'a,b-');
  const image = join(home, 'pixel.png');
  writeFileSync(image, 'pixels');
  const { args } = codex.invocation(callIn(home, { parent: null, images: [image] }), null);
  const [, path] = args.at(-2).match(/^--image=([^,]*)$/);
  assert.equal(readFileSync(resolve(home, path), 'utf8'), 'pixels');
});

test('training stays read-only unless the sandbox is turned off', (t) => {
  const home = scratchHome(t);
  const sandboxFor = (permission_mode) => {
    const settings = jobSettingsOf({ permission_mode });
    const training = callIn(home, {
      kind: 'train',
      parent: null,
      access: { note: null },
      settings,
    });
    const { args } = codex.invocation(training, null);
    return args[args.indexOf('--sandbox') + 1];
  };
  assert.equal(sandboxFor('workspace-write'), 'read-only');
  assert.equal(sandboxFor('danger-full-access'), 'danger-full-access');
});

test("Codex's marks are dropped, and the user's variables are kept", () => {
  const kept = {
    CODEX_HOME: 'a',
    CODEX_API_KEY: 'b',
    CODEX_CA_CERTIFICATE: 'c',
    OPENAI_API_KEY: 'd',
  };
  const marks = [
    'THREAD_ID',
    'SESSION_ID',
    'CI',
    'SANDBOX',
    'SANDBOX_NETWORK_DISABLED',
    'TOOL_CALL_ID',
  ];
  const marked = Object.fromEntries(marks.map((mark) => [`CODEX_${mark}`, '1']));
  assert.deepEqual(scrub({ ...kept, ...marked }), kept);
});

test('billing follows the login, the key and the provider, and holds no secret', (t) => {
  const home = scratchHome(t);
  const billingWith = (env) => codex.billing({ env: { CODEX_HOME: home, ...env }, cwd: home });
  writeFileSync(join(home, 'auth.json'), '{"OPENAI_API_KEY":null,"tokens":{"account_id":"a"}}');
  assert.equal(billingWith({ OPENAI_API_KEY: 'secret' }).path, 'subscription');
  assert.equal(billingWith({ CODEX_API_KEY: 'secret' }).path, 'api_key');

  const config = [
    'developer_instructions = """\nmodel_provider = "quoted"\n"""',
    "model_provider = 'my.proxy' # ours",
    '[model_providers."my.proxy"]',
    'base_url = "https://example.com/v1"',
    'env_key = "PROXY_KEY"',
  ];
  writeFileSync(join(home, 'config.toml'), config.join('\r\n'));
  const billing = billingWith({ PROXY_KEY: 'secret' });
  assert.match(
    JSON.stringify(billing),
    /^{"path":"api_key","endpoint":"\w{8}","account":"\w{8}"}$/,
  );
  assert.notEqual(billingWith({ PROXY_KEY: 'other' }).account, billing.account);
});

test('the app server is a shared daemon, and a command that only names it is not', () => {
  const isSpared = (line) => codex.habits.sharedDaemons.some((daemon) => daemon.test(line));
  assert.ok(isSpared('/opt/my tools/codex app-server --listen unix://'));
  assert.ok(isSpared('codex app-server'));
  assert.ok(!isSpared('/bin/bash -lc /usr/bin/codex app-server'));
  assert.ok(!isSpared('/usr/bin/codex exec --json app-server'));
});
