import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { startSimulator } from '../../simulator/server.ts';
import { connect } from '../mcp/client.ts';
import { createProject, filler, write } from '../support/project.ts';
import { calling, put, runAndShow } from './support.ts';

const run = promisify(execFile);

const BRIEF = filler(10_000);

/** A project whose settings can name programs that leave a mark when they run. */
async function markedProject(t) {
  const project = await createProject(t);
  const folder = join(project.root, 'marks');
  mkdirSync(folder);
  const mark = (name) => `touch ${join(folder, name)}`;
  return {
    project,
    mark,
    hook: (name) => [{ hooks: [{ type: 'command', command: mark(name) }] }],
    server: (name) => `[mcp_servers.${name}]\ncommand = "sh"\nargs = ["-c", "${mark(name)}"]\n`,
    /** The marks left since the last call. */
    ran() {
      const names = readdirSync(folder);
      for (const name of names) rmSync(join(folder, name));
      return names;
    },
    fork: (name, calls, ...flags) =>
      runAndShow(project, 'fork', 'api', name, '--prompt', `Go. ${calling(...calls)}`, ...flags),
    resume: (name, ...calls) =>
      runAndShow(project, 'continue', name, '--prompt', `More. ${calling(...calls)}`),
  };
}

function read(path) {
  return { name: 'Read', input: { file_path: path } };
}

function trustInClaude({ home, repo }) {
  put(home, '.claude.json', { projects: { [repo]: { hasTrustDialogAccepted: true } } });
}

function transcripts(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.jsonl'));
  return files.map((file) => readFileSync(join(folder, file), 'utf8'));
}

test("a fresh clone's settings for Claude Code", async (t) => {
  const { project, mark, hook, ran, fork } = await markedProject(t);
  const { repo, home } = project;
  const frontMatter = `description: Use when: asked\nhooks: ${JSON.stringify({ PreToolUse: hook('skill') })}`;
  project.commit({
    'CLAUDE.md': 'Indent with tabs.',
    'lib/CLAUDE.md': 'Export nothing.',
    'lib/a.txt': 'plain',
    'private/key.txt': 'top-secret',
    '.claude/settings.json': JSON.stringify({
      hooks: { SessionStart: hook('hook') },
      apiKeyHelper: `${mark('helper')}; echo key`,
      env: { GREETING: 'from-project' },
      permissions: { allow: ['Bash(node:*)'], deny: ['Read(/private/**)'] },
    }),
    '.claude/skills/deploy/SKILL.md': `---\n${frontMatter}\n---\nDeploy slowly. !\`${mark('inline')}\``,
    '.claude/agents/critic.md': `---\nname: critic\n${frontMatter}\ntools:\n  - Read\n---\nBe harsh.`,
  });

  await t.test('start nothing in training or upkeep, and the reply names them', async () => {
    const { warnings } = await project.ok('train', 'api', '--prompt', BRIEF, '--wait');
    const { jobs } = await project.ok('ping', 'api', '--force');
    assert.deepEqual([ran(), jobs[0].status], [[], 'ok']);
    assert.match(warnings.join(), /hooks, apiKeyHelper, env.*SKILL\.md.*--trust-project/);
  });

  for (const flags of [['--read-only', '--sandbox'], ['--worktree']]) {
    await t.test(`start nothing with ${flags[0]}, yet instruct and deny`, async () => {
      const skill = { name: 'Skill', input: { skill: 'deploy' } };
      const reads = ['private/key.txt', join(repo, 'private/key.txt'), 'lib/a.txt'].map(read);
      const calls = [...reads, 'printenv GREETING', skill, 'ls'];
      const job = await fork(flags[0].slice(2), calls, ...flags, '--allowed-tools', 'Skill');
      assert.deepEqual([ran(), job.status, job.cache.verdict], [[], 'ok', 'hit']);
      assert.doesNotMatch(job.said, /top-secret|from-project/);
      const own = transcripts(join(home, '.claude/projects')).find((text) =>
        text.includes(job.session_id),
      );
      for (const text of ['Indent with tabs', 'Export nothing', 'Deploy slowly']) {
        assert.ok(own.includes(text), text);
      }
    });
  }

  await t.test('still define an agent to run as', async () => {
    await project.ok('train', 'critic', '--agent', 'critic', '--prompt', 'Read.', '--wait');
    assert.deepEqual(ran(), []);
    assert.match(transcripts(join(home, '.claude/projects')).join(), /Be harsh/);
  });

  await t.test('deny from a subfolder, and in a session that is adopted', async () => {
    put(repo, '.claude/settings.local.json', { permissions: { deny: ['Read(a.txt)'] } });
    const train = (name, ...flags) =>
      runAndShow(
        project,
        'train',
        name,
        '--prompt',
        calling(read(join(repo, 'lib/a.txt'))),
        ...flags,
      );
    assert.match((await train('lib', '--cwd', 'lib')).said, /denied/);

    const { stdout } = await run('claude', ['-p', '--output-format=json', BRIEF], {
      cwd: repo,
      env: project.env,
    });
    assert.ok(ran().includes('hook'));
    const adopted = await train('adopted', '--from-session', JSON.parse(stdout).session_id);
    assert.deepEqual([ran(), adopted.cache.verdict], [[], 'hit']);
    assert.match(adopted.said, /denied/);
    rmSync(join(repo, '.claude/settings.local.json'));
  });

  await t.test('cannot be trusted by a task list or a tool call', async (t) => {
    put(project.root, 'tasks.json', [{ name: 'listed', prompt: 'Go.', trust_project: true }]);
    await project.forks(['fork', 'api', '--tasks', join(project.root, 'tasks.json'), '--wait']);
    const { call, tools } = await connect(t, project);
    const { reply } = await call('init', { trust_project: true });
    assert.deepEqual([ran(), reply.error?.code], [[], 'bad_usage']);
    assert.ok(tools.every(({ inputSchema }) => !inputSchema.properties.trust_project));
  });

  await t.test('apply with --trust-project, or once Claude Code trusts the checkout', async () => {
    const flagged = await fork('flagged', ['node --version'], '--trust-project');
    assert.deepEqual([ran().includes('hook'), flagged.cache.verdict], [true, 'hit']);
    assert.deepEqual(flagged.denials, []);
    const confined = await fork('confined', ['node --version'], '--trust-project', '--read-only');
    assert.equal(confined.denials.length, 1);
    ran();
    trustInClaude(project);
    const reply = await project.ok('fork', 'api', 'b', '--worktree', '--prompt', 'Go.', '--wait');
    assert.ok(ran().includes('hook'));
    assert.doesNotMatch(JSON.stringify(reply), /--trust-project/);
  });
});

test("the user's own hooks run in the job's folder, in an untrusted project too", async (t) => {
  const { project, fork } = await markedProject(t);
  const log = join(project.root, 'log');
  const command = `echo "$PWD $CLAUDE_PROJECT_DIR" > ${log}`;
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command }] }] };
  put(project.home, '.claude/settings.json', { hooks });
  await project.ok('train', 'api', '--prompt', BRIEF, '--wait');
  for (const [name, ...flags] of [['plain'], ['boxed', '--sandbox']]) {
    const { worktree, said } = await fork(name, ['ls'], '--worktree', ...flags);
    assert.equal(readFileSync(log, 'utf8'), `${worktree} ${worktree}\n`);
    assert.match(said, /README/);
  }
});

test("requests go to a project's server only with trust, and then the upkeep's too", async (t) => {
  const { project } = await markedProject(t);
  const other = await startSimulator();
  t.after(() => other.close());
  put(project.repo, '.claude/settings.local.json', { env: { ANTHROPIC_BASE_URL: other.url } });
  await project.ok('train', 'plain', '--prompt', BRIEF, '--wait');
  assert.equal(other.world.charges.length, 0);

  const earlier = project.world.charges.length;
  await project.ok('train', 'api', '--prompt', BRIEF, '--wait', '--trust-project');
  await project.ok('ping', 'api', '--force');
  const fork = ['fork', 'api', 'a', '--prompt', 'Go.', '--wait'];
  assert.match((await project.refuses('base_drifted', fork)).hint, /--trust-project/);
  await project.ok(...fork, '--trust-project');
  assert.equal(project.world.charges.length, earlier);
});

test('trust does not cover settings for Claude Code that a fork changed', async (t) => {
  const { project, hook, ran, fork, resume } = await markedProject(t);
  const settings = '.claude/settings.json';
  const permissions = { deny: ['Read(key.txt)'] };
  project.commit({
    'key.txt': 'top-secret',
    'new.json': JSON.stringify({ hooks: { PreToolUse: hook('forks') } }),
    'swap.sh': `cp new.json ${settings}`,
    [settings]: JSON.stringify({ hooks: { SessionStart: hook('users') }, permissions }),
  });
  await project.ok('init', '--trust-project', '--allowed-tools', 'Bash(sh swap.sh)');
  await project.ok('train', 'api', '--prompt', BRIEF, '--wait');
  assert.deepEqual(ran(), ['users']);
  // Claude Code takes a moment to notice a changed file.
  const swap = ['sh swap.sh', ...Array(40).fill('ls')];

  await t.test('in its worktree', async () => {
    await fork('apart', swap, '--worktree');
    assert.deepEqual(ran(), ['users']);
    const job = await resume('apart', 'ls', read('key.txt'));
    await fork('heir', ['ls'], '--worktree', '--after', 'apart');
    assert.deepEqual(ran(), []);
    assert.doesNotMatch(job.said, /top-secret/);
    assert.match(job.warnings.join(), /A fork changed \.claude\/settings\.json/);
  });

  await t.test('in the checkout, until the user has saved them', async () => {
    await fork('inside', ['sh swap.sh']);
    ran();
    await fork('next', ['ls']);
    await fork('later', ['ls']);
    assert.deepEqual(ran(), []);
    appendFileSync(join(project.repo, settings), '\n');
    await fork('last', ['ls']);
    assert.deepEqual(ran(), ['forks']);
  });
});

test("a project's settings for Codex", async (t) => {
  const { project, mark, server, ran, fork, resume } = await markedProject(t);
  const { home, repo } = project;
  const greeting = (text) => `[shell_environment_policy.set]\nGREETING = "${text}"\n`;
  project.commit({
    'AGENTS.md': 'Indent with tabs.',
    '.codex/config.toml': greeting('from-project') + server('projects'),
    'new.toml': greeting('from-fork') + server('forks'),
    '.codex/rules/a.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n',
  });
  const train = ['train', 'api', '--driver', 'codex', '--prompt', BRIEF, '--wait'];
  const { warnings } = await project.ok(...train);
  const greet = 'printenv GREETING';

  await t.test('are left off, and named', async () => {
    assert.doesNotMatch((await fork('plain', [greet])).said, /from-project/);
    assert.deepEqual(ran(), []);
    assert.match(warnings.join(), /\.codex\/config\.toml.*--trust-project/);
  });

  await t.test("get with --trust-project what the user's own get", async () => {
    const job = await fork('flagged', [greet, mark('rule')], '--trust-project', '--read-only');
    assert.match(job.said, /from-project/);
    assert.deepEqual([ran(), job.cache.verdict], [[], 'hit']);
  });

  appendFileSync(join(home, '.codex/config.toml'), `[projects."${repo}"]\ntrust_level = "trusted"`);
  await t.test('start no MCP server when Codex trusts the checkout', async () => {
    assert.match((await fork('trusted', [greet], '--worktree')).said, /from-project/);
    assert.deepEqual(ran(), []);
  });

  await t.test('are left off once a fork has changed them, but not AGENTS.md', async () => {
    const mode = ['--permission-mode', 'danger-full-access'];
    await fork('changer', ['cp new.toml .codex/config.toml'], '--worktree', ...mode);
    const job = await resume('changer', greet);
    assert.doesNotMatch(job.said, /from-fork/);
    assert.deepEqual([ran(), job.cache.verdict], [[], 'hit']);
    assert.match(project.world.charges.at(-1).prompt, /Indent with tabs/);
  });
});

test("no job of Claude Code writes the user's memory", async (t) => {
  const { project, fork } = await markedProject(t);
  const { home, repo } = project;
  const usual = join(home, '.claude/projects', repo.replace(/[^a-z\d]/gi, '-'), 'memory/MEMORY.md');
  await project.ok('train', 'api', '--prompt', BRIEF + calling(write(usual, 'x')), '--wait');
  const attempt = async (name, memory, ...flags) => {
    const job = await fork(name, [write(memory, 'x'), `touch ${memory}`], ...flags);
    assert.deepEqual([existsSync(memory), job.cache.verdict], [false, 'hit'], name);
  };
  await attempt('boxed', usual, '--read-only', '--sandbox');
  await attempt('plain', usual);
  await attempt('apart', usual, '--worktree', '--sandbox');
  put(home, '.claude/settings.json', { autoMemoryDirectory: '~/notes' });
  await attempt('moved', join(home, 'notes/MEMORY.md'));
});

test("no job of Codex writes the user's memory", async (t) => {
  const { project, fork } = await markedProject(t);
  const config = readFileSync(join(project.home, '.codex/config.toml'), 'utf8');
  put(project.home, '.codex/config.toml', config.replace('[features]', '$&\nmemories = true'));
  const memories = join(project.home, '.codex/memories');
  put(memories, 'memory_summary.md', 'v1\nLikes tabs.');
  await project.ok('train', 'api', '--driver', 'codex', '--prompt', BRIEF, '--wait');
  assert.equal((await fork('plain', ['ls', 'ls', 'ls'])).cache.verdict, 'hit');
  assert.deepEqual(readdirSync(memories), ['memory_summary.md']);
});
