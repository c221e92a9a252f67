import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { maskFile, maskSecrets } from '../../system/secrets.ts';

test('the values of secret variables are masked, and ordinary text is not', () => {
  const secret = {
    ANTHROPIC_API_KEY: 'sk-ant-made-up',
    gh_token: 'ghp_$&madeUp',
    PGPASSWORD: 'Tr0ub4dor',
  };
  for (const [name, value] of Object.entries(secret)) {
    assert.equal(
      maskSecrets(`+ ${value} ${value}`, { [name]: value }).replace(/\*+/g, '*'),
      '+ * *',
    );
  }
  const ordinary = {
    POSTGRES_PASSWORD: 'postgres',
    MAX_THINKING_TOKEN: '100000000',
    SSH_AUTH_SOCK: '/run/agent-socket',
    GOOGLE_APPLICATION_CREDENTIALS: '/etc/account.json',
    KEYBOARD: 'Dvorak-programmer',
    EMPTY_KEY: '',
  };
  const text = Object.values(ordinary).join(' ');
  assert.equal(maskSecrets(text, ordinary), text);
});

test("a URL's password and each line of a key are masked", () => {
  const env = { DATABASE_URL: 'pg://app:s3cr3t-pw@db/x', TLS_KEY_DATA: 'Line1Line1\r\nLine2Line2' };
  assert.equal(maskSecrets(env.DATABASE_URL, env), 'pg://app:*********@db/x');
  assert.doesNotMatch(maskSecrets(JSON.stringify(env), env), /Line/);
});

test('a secret is masked as JSON spells it', () => {
  const env = { DB_PASSWORD: 'Ab"cd\\efgh1' };
  assert.match(maskSecrets(JSON.stringify(env), env), /^\{"DB_PASSWORD":"\*+"\}$/);
});

test('a file is masked in place, wherever in it a secret lies', (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'forks-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const [path, key] = [join(folder, 'check.out'), 'sk-ant-made-up'];
  for (const before of [0, 2 ** 20 - 5, 2 ** 20, 2 ** 21 + 1]) {
    writeFileSync(path, `${'x'.repeat(before)}${key} é ${key}`);
    maskFile(path, { API_KEY: key });
    assert.equal(readFileSync(path, 'utf8').slice(before), '************** é **************');
  }
  assert.doesNotThrow(() => maskFile(join(folder, 'missing'), { API_KEY: key }));
});
