import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { createProject, filler, standInProject, write } from '../support/project.ts';
import { filesOn } from '../support/worktrees.ts';
import { calling, put, runAndShow } from './support.ts';

const skip = process.platform !== 'linux' && 'these have been tried on Linux alone';
const NO_SANDBOX = { codex: 'danger-full-access', claude: 'bypassPermissions' };

for (const driver of ['claude', 'codex']) {
  test(`--sandbox on ${driver}`, { skip }, async (t) => {
    const project = await createProject(t);
    const { repo, home, runDir } = project;
    await project.ok('train', 'api', '--driver', driver, '--prompt', filler(30_000), '--wait');
    if (driver === 'claude') {
      put(home, '.claude/settings.json', { permissions: { allow: ['Edit', 'Read'] } });
    } else {
      // Codex acts on this only while there is no secret file to hide, such as those settings.
      put(home, '.codex/rules/default.rules', 'prefix_rule(pattern=["touch"], decision="allow")\n');
    }
    const fork = (name, calls, ...flags) =>
      runAndShow(
        project,
        'fork',
        'api',
        name,
        '--worktree',
        '--sandbox',
        '--prompt',
        calling(...calls),
        ...flags,
      );

    await t.test('runs any command, from the cache, and forks commits for it', async () => {
      const job = await fork('any', [
        `FOO=1 node -e 'require("fs").writeFileSync("a.txt", process.env.FOO)'`,
        'for n in $(seq 2); do echo $n > "$TMPDIR/n"; cp "$TMPDIR/n" $n.txt; done',
      ]);
      assert.deepEqual([job.status, job.cache.verdict, job.denials], ['ok', 'hit', []]);
      assert.deepEqual(filesOn(project, job.branch), ['1.txt', '2.txt', 'README.md', 'a.txt']);
    });

    await t.test('writes nowhere else, also when it is continued', async () => {
      project.git('branch', 'mine');
      const targets = [join(repo, 'x'), join(repo, '.git/hooks/x'), join(runDir, 'x')];
      const calls = [
        ...targets.map((path) => `echo x > '${path}'`),
        `touch ${targets[0]}`,
        'git branch -D mine',
        'echo gitdir: /nowhere > .git',
        ...(driver === 'claude' ? [`echo x > '${home}/x'`, write(targets[0], 'x')] : []),
      ];
      await fork('writer', ['true']);
      const job = await runAndShow(project, 'continue', 'writer', '--prompt', calling(...calls));
      assert.deepEqual([...targets, join(home, 'x')].filter(existsSync), []);
      assert.match(project.git('branch'), /mine/);
      assert.doesNotMatch(readFileSync(join(job.worktree, '.git'), 'utf8'), /nowhere/);
      assert.doesNotMatch(job.hint ?? '', /--allowed-tools/);
      await project.refuses('bad_usage', ['continue', 'writer', '--prompt', 'Go.', '--no-sandbox']);
      await project.forks([
        'fork',
        'api',
        'failed',
        '--prompt',
        'Go.',
        '--sandbox',
        '--check',
        'false',
        '--wait',
      ]);
      await project.refuses('bad_usage', ['redo', 'failed', '--no-sandbox']);
      const mode = ['--permission-mode', NO_SANDBOX[driver]];
      await project.refuses('bad_usage', ['continue', 'writer', '--prompt', 'Go.', ...mode]);
    });

    await t.test('reads no credential and no key', async () => {
      const files = ['.ssh/id_test', '.aws/credentials', '.netrc', '.claude/.credentials.json'];
      for (const file of files) put(home, file, '{"made-up": "top-secret"}');
      put(home, 'plain.txt', 'plain-text');
      const { said } = await fork('reader', [
        `cd '${home}'; cat ${files.join(' ')} plain.txt`,
        'env; cat /proc/*/environ | tr "\\0" "\\n" | grep KEY',
        ...(driver === 'claude'
          ? [{ name: 'Read', input: { file_path: join(home, files[0]) } }]
          : []),
      ]);
      assert.match(said, /FORKS_NAME=reader/);
      const keys = Object.entries(project.env).filter(([name]) => name.endsWith('KEY'));
      for (const secret of ['top-secret', ...keys.map(([, value]) => value)]) {
        assert.ok(!said.includes(secret), secret);
      }
    });

    await t.test('reaches only the hosts that are named', async (t) => {
      const asked = [];
      const server = createServer(({ url }, response) => response.end(String(asked.push(url))));
      await once(server.listen(0, '127.0.0.1'), 'listening');
      t.after(() => server.close());
      const fetch = (path) =>
        `curl -sS -m 10 --noproxy '' http://127.0.0.1:${server.address().port}/${path}`;
      await fork('closed', [fetch('closed')]);
      await fork('other', [fetch('other')], '--allow-host', 'example.test');
      const { said } = await fork('open', [fetch('open')], '--allow-host', '127.0.0.1');
      assert.deepEqual(asked, ['/open'], said);
    });
  });
}

test('a sandbox that cannot start is refused, with what to install', { skip }, async (t) => {
  const project = await standInProject(t);
  put(project.home, 'bin/bwrap', '#!/bin/sh\nexit 1\n');
  chmodSync(join(project.home, 'bin/bwrap'), 0o755);
  const env = { PATH: `${project.home}/bin:${project.env.PATH}` };
  const launch = ['fork', 'api', '--prompt', 'Go.'];
  const { hint } = await project.refuses('sandbox_unavailable', [...launch, '--sandbox'], { env });
  assert.match(hint, /bubblewrap and socat/);
  await project.refuses('bad_usage', [...launch, '--allow-host', 'example.test']);
});
