// What the drivers make of the files and variables around an agent.

import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { claude } from '../../drivers/claude/driver.ts';
import { policyWarning } from '../../drivers/claude/settings.ts';
import { codex } from '../../drivers/codex/driver.ts';
import { failureOf } from '../../drivers/codex/failures.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import { BUILT_IN_PRICES, priceOf } from '../../registry/prices.ts';
import { liftProfile } from '../../registry/version-1.ts';
import { tooOld } from '../../supervisor/bases/agent-program.ts';
import { billingFor } from '../../supervisor/bases/billing.ts';

function scratch(t) {
  const root = mkdtempSync(join(tmpdir(), 'forks-'));
  t.after(() => rmSync(root, { recursive: true }));
  const put = (name, text = '') => {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o755 });
    return path;
  };
  return { root, put };
}

test('a program that an update removed is found again', (t) => {
  const { root, put } = scratch(t);
  const onPath = put('bin/claude');
  const found = (name, isNamed) => {
    const installation = isNamed === undefined ? undefined : { is_named: isNamed, home: root };
    const profile = { driver: 'claude', cwd: root, binary: join(root, name), installation };
    return binaryOf(profile, { PATH: dirname(onPath) });
  };
  const older = put('versions/2.1.99');
  const newest = put('versions/2.1.100');
  const inEditor = put('extensions/claude-code-2.1.7-linux/bin/claude');
  put('extensions/other-9.9.9-linux/bin/claude');

  assert.equal(found('versions/2.1.99', false), older, 'one that is still there stays');
  assert.equal(found('versions/2.1.5', false), newest);
  assert.equal(found('extensions/claude-code-2.1.5-linux/bin/claude', false), inEditor);
  assert.equal(found('npm/claude', false), onPath);
  assert.equal(found('wrapper', true), join(root, 'wrapper'), 'a named one has no stand-in');
  assert.equal(found('wrapper', undefined), join(root, 'wrapper'));
  assert.equal(found('removed/2.1.5', undefined), onPath);
});

test("a job gets its base's config folder, whatever the caller names", (t) => {
  const { root, put } = scratch(t);
  const [usual, work] = [dirname(put('.claude/file')), dirname(put('work/file'))];
  const folderFor = (home, given) =>
    agentEnv(
      { driver: 'claude', cwd: root, installation: { is_named: false, home } },
      { HOME: root, USERPROFILE: root, CLAUDE_CONFIG_DIR: given },
    ).CLAUDE_CONFIG_DIR;
  assert.equal(folderFor(work, undefined), work);
  assert.equal(folderFor(usual, work), undefined);
  assert.equal(folderFor(join(root, 'moved-away'), work), work);
});

test('a base of release 0.1 keeps its prefix and its payer', (t) => {
  const { root, put } = scratch(t);
  put('.claude.json', JSON.stringify({ primaryApiKey: 'made-up' }));
  const env = { HOME: root, USERPROFILE: root, ENABLE_TOOL_SEARCH: 'true' };
  const old = { driver: 'claude', cwd: root };
  const recent = { ...old, installation: { is_named: false, home: join(root, '.claude') } };
  const seenBy = (base) => [agentEnv(base, env).ENABLE_TOOL_SEARCH, billingFor(base, env).path];
  assert.deepEqual(seenBy(liftProfile(old)), [undefined, 'subscription']);
  assert.deepEqual(seenBy(recent), ['true', 'console']);
});

test("each cloud's own variable names its endpoint", (t) => {
  const { root } = scratch(t);
  const variables = {
    MANTLE: 'ANTHROPIC_BEDROCK_MANTLE_BASE_URL',
    ANTHROPIC_AWS: 'ANTHROPIC_AWS_BASE_URL',
    BEDROCK: 'ANTHROPIC_BEDROCK_BASE_URL',
  };
  for (const [cloud, variable] of Object.entries(variables)) {
    const env = { HOME: root, [`CLAUDE_CODE_USE_${cloud}`]: '1', [variable]: 'http://proxy.test' };
    assert.notEqual(claude.billing({ env, cwd: root }).endpoint, null, cloud);
  }
});

test('a policy that drops our rules is named, by the file that decides', (t) => {
  const { root, put } = scratch(t);
  const warning = () => policyWarning({ env: { HOME: root }, cwd: root }, join(root, 'managed'));
  const policy = (value) => JSON.stringify({ allowManagedPermissionRulesOnly: value });
  put('.claude/settings.json', policy(true));
  put('managed/managed-settings.d/.hidden.json', policy(true));
  put('managed/managed-settings.d/old.json.bak', policy(true));
  assert.equal(warning(), null);

  const main = put('managed/managed-settings.json', policy(true));
  assert.ok(warning().startsWith(main));
  put('managed/managed-settings.d/10-open.json', policy(false));
  assert.equal(warning(), null);
  const fromPowerShell = Buffer.from(`\uFEFF${policy(true)}\r\n`, 'utf16le');
  const dropIn = put('managed/managed-settings.d/20-strict.json', fromPowerShell);
  put('managed/managed-settings.d/30-broken.json', '{');
  assert.ok(warning().startsWith(dropIn));
});

test('versions that lose the cache are too old', () => {
  const isOld = ([driver, version]) => tooOld(driver, version) !== null;
  const old = [
    [claude, '2.1.258'],
    [claude, '2.1.99'],
    [codex, '0.155.0'],
  ];
  const good = [
    [claude, '2.1.293'],
    [claude, '2.1.1000'],
    [codex, '0.169.0'],
    [codex, null],
  ];
  assert.deepEqual([old.every(isOld), good.some(isOld)], [true, false]);
});

test("the price library fills the table's gaps, and the run's prices beat it", () => {
  const inputPrice = (model, prices = BUILT_IN_PRICES) => priceOf(prices, model)?.input;
  const models = [
    'claude-opus-4-8',
    'us.anthropic.claude-sonnet-4-5-20250929-v1:0',
    'claude-fable-5',
    'mine',
  ];
  assert.deepEqual(
    models.map((model) => inputPrice(model)),
    [5, 3, 10, undefined],
  );
  assert.equal(inputPrice('claude-opus-4-8', new Map([['claude-opus-4-8', { input: 1 }]])), 1);
});

test("Codex's failures say whether the next job would meet them too", () => {
  const faults = {
    'Quota exceeded. Check your plan and billing details.': 'credit',
    'exceeded retry limit, last status: 429 Too Many Requests': 'overload',
    'We’re currently experiencing high demand, which may cause temporary errors.': 'overload',
    'Connection failed: error sending request': 'overload',
    'You’ve hit your usage limit. Upgrade to Pro, or purchase more credits': undefined,
    'unexpected status 400 Bad Request': undefined,
  };
  for (const [message, fault] of Object.entries(faults)) {
    assert.equal(failureOf(message, 'api_error').shared_fault, fault, message);
  }
});
