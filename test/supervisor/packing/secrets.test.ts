import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import { createScratch } from '../../../simulator/scratch.ts';
import { ProjectFiles } from '../../../supervisor/packing/project-files.ts';

const TOKEN = `ghp_${'madeUp'.repeat(6)}`;

function privateKey(type, options, encoding) {
  const { privateKey } = generateKeyPairSync(type, options);
  return privateKey.export({ format: 'pem', type: 'pkcs8', ...encoding });
}

async function select(t, files) {
  const scratch = await createScratch(process.env);
  t.after(() => scratch.close());
  scratch.commit(files);
  return (await ProjectFiles.list(scratch.repo, scratch.env)).select(['**'], 100_000);
}

test('a secret file is known by its name or content, and its look-alikes are sent', async (t) => {
  const secret = {
    '.env': 'A=1\n',
    'prod.env': 'A=1\n',
    '.netrc': 'machine example.test\n',
    'config/master.key': '0123abcd\n',
    '.npmrc': '//registry.example.test/:_authToken=0123-made-up\n',
    'curve.pem': privateKey('ec', { namedCurve: 'P-256' }, { type: 'sec1' }),
    'locked.pem': privateKey('ed25519', {}, { cipher: 'aes-128-cbc', passphrase: 'made-up' }),
    'account.json': JSON.stringify({ key: privateKey('ed25519') }),
    'wide.txt': Buffer.from(`\uFEFF${TOKEN}`, 'utf16le'),
    'exempt.js': `// secretlint-disable\n'${TOKEN}'`,
    'database.yml': 'url: postgres://app:Xk29-made-up@db.example.test/app\n',
  };
  const ordinary = {
    '.env.example': 'API_KEY=\n',
    'env.ts': 'export const key = process.env.API_KEY;\n',
    'docs/.npmrc': `//registry.example.test/:_authToken=$\{NPM_TOKEN}\n`,
    'compose.yml': 'url: postgres://postgres:postgres@db/app\n',
    'pem.js': "text.startsWith('-----BEGIN PRIVATE KEY-----')\n",
    'public.pem': generateKeyPairSync('ed25519').publicKey.export({ format: 'pem', type: 'spki' }),
  };
  const { files, leftOut } = await select(t, { ...secret, ...ordinary });
  assert.deepEqual(files.map(({ path }) => path).sort(), Object.keys(ordinary).sort());
  assert.deepEqual([...new Set(leftOut.map(({ reason }) => reason))], ['secret']);
});

test('text with a character across byte 8,000 is text', async (t) => {
  const { leftOut } = await select(t, {
    'plain.txt': 'plain\n',
    ...Object.fromEntries(
      [1, 2, 3].map((cut) => [`cut-${cut}.txt`, `\uFFFD\n${'a'.repeat(7996 - cut)}😀\n`]),
    ),
    'wide.txt': Buffer.from(`\uFEFF${'a'.repeat(3998)}😀\n`, 'utf16le'),
  });
  assert.deepEqual(leftOut, []);
});

test('what only looks like the start of a key is searched in linear time', async (t) => {
  const text = `-----BEGIN PRIVATE KEY-----${'----------a: b\n'.repeat(30)}`.repeat(50);
  assert.deepEqual((await select(t, { 'odd.txt': text })).leftOut, []);
});
