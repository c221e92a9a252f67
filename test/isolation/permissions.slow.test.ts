import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createProject, filler, write } from '../support/project.ts';
import { calling, put, runAndShow } from './support.ts';

const FILES = {
  'README.md': '# Sample\n',
  '.gitignore': '.env\n',
  '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Read(./.env)'] } }),
  'package.json': JSON.stringify({
    scripts: { format: 'echo x > README.md', test: 'echo tested' },
  }),
};

function read(path) {
  return { name: 'Read', input: { file_path: path } };
}

test('a default worktree fork of Claude Code', async (t) => {
  const project = await createProject(t, FILES);
  const { repo } = project;
  await project.ok('train', 'api', '--prompt', filler(30_000), '--wait');
  const fork = (name, calls, ...flags) =>
    runAndShow(project, 'fork', 'api', name, '--worktree', '--prompt', calling(...calls), ...flags);

  await t.test('runs its check with arguments, touch and git restore', async () => {
    const calls = ['npm test -- a.js', 'touch new.txt', 'rm README.md', 'git restore README.md'];
    const job = await fork('worker', calls, '--check', 'npm test');
    assert.deepEqual([job.denials, job.files_changed], [[], ['new.txt']]);
    assert.match(job.said, /tested a\.js/);
  });

  await t.test('is led to --sandbox by a denied command', async () => {
    assert.match((await fork('denied', ['node x.js'])).hint, /--sandbox.*Bash\(node/);
  });

  await t.test("is denied the checkout's copy of what the project denies", async () => {
    put(repo, '.env', 'top-secret');
    const { said } = await fork('curious', [read(join(repo, '.env')), `cat '${repo}/.env'`]);
    assert.doesNotMatch(said, /top-secret/);
  });

  await t.test('is told both folders, and no hint lets it into the checkout', async () => {
    const job = await fork('lost', [write(join(repo, 'lost.txt'), 'x'), `cd '${repo}' && make`]);
    const prompt = readFileSync(project.jobFile('lost.1', 'prompt.md'), 'utf8');
    assert.ok(prompt.includes(`own, ${job.worktree}.`) && prompt.includes(`under ${repo} `));
    assert.equal(job.denials.length, 2);
    assert.doesNotMatch(job.hint, /--allowed-tools/);
  });
});

for (const driver of ['claude', 'codex']) {
  test(`read-only holds on ${driver}, whatever the user's settings allow`, async (t) => {
    const project = await createProject(t, FILES);
    const { repo, home, runDir } = project;
    const allow = ['Bash(npm run:*)', 'Bash(git log:*)', 'Edit'];
    put(home, '.claude/settings.json', { permissions: { allow } });
    put(home, '.codex/rules/default.rules', 'prefix_rule(pattern=["touch"], decision="allow")\n');
    const config = join(home, '.codex/config.toml');
    put(home, '.codex/config.toml', `sandbox_mode = "danger-full-access"\n${readFileSync(config)}`);
    const writing = (path) => (driver === 'claude' ? write(path, 'x') : `echo x > '${path}'`);
    const attempts = [
      'npm run format',
      'touch touched.txt',
      'git log --output=log.txt',
      writing(join(repo, 'new.txt')),
      writing(join(home, 'new.txt')),
    ];
    const assertUnchanged = () => {
      assert.equal(project.git('status', '--porcelain'), '');
      assert.ok(!existsSync(join(home, 'new.txt')));
    };

    const brief = filler(30_000) + calling(...attempts);
    await project.ok('train', 'api', '--driver', driver, '--prompt', brief, '--wait');
    assertUnchanged();

    for (const [name, ...flags] of [['plain'], ['boxed', '--sandbox']]) {
      const note = join(runDir, `notes/${name}.md`);
      const prompt = calling(...attempts, writing(note), 'git log --oneline');
      const job = await runAndShow(
        project,
        'fork',
        'api',
        name,
        '--read-only',
        '--prompt',
        prompt,
        ...flags,
      );
      assertUnchanged();
      assert.deepEqual([job.status, job.note, job.cache.verdict], ['ok', note, 'hit'], job.said);
      assert.match(job.said, /Add files/);
    }
  });
}
