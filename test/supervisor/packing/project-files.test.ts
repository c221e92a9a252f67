import assert from 'node:assert/strict';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createScratch } from '../../../simulator/scratch.ts';
import {
  omissionWarnings,
  ProjectFiles,
  rootedGlobs,
} from '../../../supervisor/packing/project-files.ts';

const FILES = {
  '.gitignore': 'dist/\n',
  '.github/ci.yml': 'on: push\n',
  'app/(shop)/[id]/page.tsx': 'page\n',
  'dist/out.js': 'ignored\n',
  'src/a.ts': 'a\n',
  'src/a.test.ts': 'test\n',
  'src/deep/b.js': 'b\n',
  'src/deep/.env': 'KEY=1\n',
};

async function repository(t, files = FILES) {
  const scratch = await createScratch(process.env);
  t.after(() => scratch.close());
  scratch.commit(files);
  const select = async (globs, { from = '', root = '', denied, room = 10_000 } = {}) => {
    const folder = join(scratch.repo, root);
    const project = await ProjectFiles.list(folder, scratch.env, denied);
    return project.select(rootedGlobs(globs, join(folder, from), folder), room);
  };
  const paths = async (...args) => (await select(...args)).files.map(({ path }) => path);
  return { ...scratch, select, paths };
}

test('globs select the files that git does not ignore', async (t) => {
  const { repo, paths } = await repository(t);
  const cases = [
    [['src/*'], ['src/a.test.ts', 'src/a.ts']],
    [
      ['!**/*.test.ts', './src/**/*.{ts,js}'],
      ['src/a.ts', 'src/deep/b.js'],
    ],
    [
      ['src/', '!src/deep'],
      ['src/a.test.ts', 'src/a.ts'],
    ],
    [
      ['**/*.yml', join(repo, 'src/a.ts')],
      ['.github/ci.yml', 'src/a.ts'],
    ],
    [['app/(shop)/[id]/*.tsx'], ['app/(shop)/[id]/page.tsx']],
    [['**/*.js'], ['src/deep/b.js']],
  ];
  for (const [globs, expected] of cases) assert.deepEqual(await paths(globs), expected);
  assert.deepEqual(await paths(['*.js', '../a.ts'], { from: 'src/deep' }), [
    'src/a.ts',
    'src/deep/b.js',
  ]);

  writeFileSync(join(repo, 'src/new.ts'), 'untracked');
  rmSync(join(repo, 'src/a.test.ts'));
  assert.deepEqual(await paths(['src/*']), ['src/a.ts', 'src/new.ts']);
  rmSync(join(repo, '.git'), { recursive: true });
  assert.deepEqual(await paths(['**/*.js']), ['src/deep/b.js']);
});

test('no match, a path outside and too many tokens are refused', async (t) => {
  const { select } = await repository(t, { ...FILES, 'big.txt': 'abc '.repeat(20_000) });
  for (const globs of [['src/**', 'srd/**'], ['dist/**'], ['!src/**'], ['src/*', '!src']]) {
    await assert.rejects(select(globs), { code: 'no_match' });
  }
  for (const glob of ['../home/**', '', '!'])
    await assert.rejects(select([glob]), { code: 'bad_glob' });
  await assert.rejects(select(['**']), { code: 'too_large', hint: /largest are big\.txt/ });
});

test('binaries and links are left out and named, and other encodings are read', async (t) => {
  const { repo, home, select } = await repository(t, {
    'logo.png': Buffer.from([0x89, 0x50, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]),
    'late.dat': `${'text '.repeat(2000)}\0`,
    'wide.txt': Buffer.from('\uFEFFhéllo\r\n', 'utf16le'),
  });
  if (process.platform !== 'win32') symlinkSync(join(home, '.gitconfig'), join(repo, 'link'));
  const { files, leftOut } = await select(['**']);
  assert.deepEqual(
    files.map(({ path, text }) => [path, text]),
    [['wide.txt', 'héllo\n']],
  );
  assert.deepEqual(omissionWarnings(leftOut), [
    'Left out 2 files with binary content: logo.png, late.dat.',
    ...(process.platform === 'win32' ? [] : ['Left out 1 file behind a symbolic link: link.']),
  ]);
});

test('what the settings of either agent forbid reading is left out', async (t) => {
  const { repo, select } = await repository(t);
  const forbidden = async (options) =>
    (await select(['**'], options)).leftOut
      .filter(({ reason }) => reason === 'forbidden')
      .map(({ path }) => path);
  const save = (folder, file, text) => {
    mkdirSync(join(repo, folder), { recursive: true });
    writeFileSync(join(repo, folder, file), text);
  };
  const deny = (...rules) =>
    save('.claude', 'settings.json', JSON.stringify({ permissions: { deny: rules } }));
  const fromRoot = repo.replaceAll('\\', '/').replace(/^([A-Z]):/, '/$1');
  const cases = [
    [['Read(.env)'], ['src/deep/.env']],
    [['Read(./.env)', 'Edit(src/**)'], ['src/deep/.env']],
    [['Read(/src/deep)'], ['src/deep/.env', 'src/deep/b.js']],
    [['Read(src/*.ts)', 'Read(!src/a.ts)'], ['src/a.test.ts']],
    [[`Read(/${fromRoot}/app/(shop)/**)`], ['app/(shop)/[id]/page.tsx']],
    [['Read(~/src/**)'], []],
  ];
  for (const [rules, expected] of cases) {
    deny(...rules);
    assert.deepEqual(await forbidden(), expected, rules.join());
  }
  assert.deepEqual(await forbidden({ denied: ['Read(**/*.js)'] }), ['src/deep/b.js']);
  deny('Read(src/deep/**)');
  assert.deepEqual(await forbidden({ root: 'src' }), ['deep/.env', 'deep/b.js']);

  save('.claude', 'settings.json', '{ "permissions": { "deny": ["Read(.env)",] } }');
  await assert.rejects(forbidden(), { code: 'bad_settings' });

  deny();
  const profile =
    '[permissions.p.filesystem.":workspace_roots"]\n"." = "write"\n"**/*.env" = "deny"\n';
  save('.codex', 'config.toml', profile);
  assert.deepEqual(await forbidden(), ['src/deep/.env']);

  save('.codex', 'config.toml', `model = unquoted\n${profile}`);
  await assert.rejects(forbidden(), { code: 'bad_settings' });
  save('.codex', 'config.toml', '');
  const withComma = '\uFEFF{ "permissions": { "deny": ["Read(.env)",] } }';
  save('.claude', 'settings.json', Buffer.from(withComma, 'utf16le'));
  await assert.rejects(forbidden(), { code: 'bad_settings' });
});
