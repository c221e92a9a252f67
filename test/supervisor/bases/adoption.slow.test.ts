// `train --from-session`, from inside tool calls of the real agents.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { driverNamed } from '../../../drivers/catalog.ts';
import { scripted } from '../../../simulator/model/script.ts';
import { chargesFor, runJob } from '../../drivers/support.ts';
import { createProject, FORKS, filler } from '../../support/project.ts';

const FORKS_COMMAND = `"${process.execPath}" "${FORKS}"`;
const TASKS = { 'tasks.csv': 'name,prompt\none,Do this.\ntwo,Do that.\n' };

const AGENTS = {
  claude: {
    args: ['-p', '--effort', 'high', '--allowedTools', 'Bash,mcp__forks'],
    addServer({ home }) {
      const mcpServers = { forks: { command: process.execPath, args: [FORKS, 'mcp'] } };
      writeFileSync(join(home, '.claude.json'), JSON.stringify({ mcpServers }));
    },
    beforeMcp: [
      {
        tools: [
          { name: 'ToolSearch', input: { query: 'select:mcp__forks__train,mcp__forks__fork' } },
        ],
      },
    ],
  },
  codex: {
    args: [
      'exec',
      '-c',
      'model_reasoning_effort="high"',
      // A login shell would lose the PATH on which the test's Codex lies.
      ...['-c', 'allow_login_shell=false'],
      '--dangerously-bypass-approvals-and-sandbox',
    ],
    addServer({ env }) {
      const server = [
        '[mcp_servers.forks]',
        `command = ${JSON.stringify(process.execPath)}`,
        `args = ${JSON.stringify([FORKS, 'mcp'])}`,
        'env_vars = ["CODEX_HOME", "SIMULATED_OPENAI_KEY"]',
        'required = true',
      ];
      appendFileSync(join(env.CODEX_HOME, 'config.toml'), `\n${server.join('\n')}\n`);
    },
    beforeMcp: [],
  },
};

/** Runs a session of the user's to its end. Its model gives these replies. */
async function userSession({ repo, env }, agent, ...replies) {
  const running = promisify(execFile)(agent, AGENTS[agent].args, { cwd: repo, env });
  running.child.stdin.end(`The user's work. ${filler(30_000, agent)} ${scripted(...replies)}`);
  await running;
}

function assertFannedOut(project) {
  const told = chargesFor(project, "The user's work.").flatMap(({ toolResults }) => toolResults);
  for (const job of ['here.1', 'one.1', 'two.1']) {
    const result = project.record(job, 'result');
    assert.deepEqual([result?.status, result?.cache.verdict], ['ok', 'hit'], `${job}: ${told}`);
    assert.ok(
      result.cache.read_tokens > 30_000 && result.cache.written_tokens < 5000,
      JSON.stringify(result.cache),
    );
  }
  assert.equal(project.record('one.1', 'start').lineage.profile.effort, 'high');
  const prompt = readFileSync(project.jobFile('here.1', 'prompt.md'), 'utf8');
  assert.match(prompt, /call of `forks` itself.*You run headless/s);
  assert.match(told.at(-1), /two\.1/, 'the session went on, and got the results');
}

for (const agent of Object.keys(AGENTS)) {
  test(`a ${agent} session fans out from its shell`, async (t) => {
    const project = await createProject(t, TASKS);
    const shell = [
      `${FORKS_COMMAND} train here --from-session current`,
      `${FORKS_COMMAND} fork here --tasks tasks.csv --worktree --wait`,
    ].join(' && ');
    await userSession(project, agent, { shell: 'ls' }, { shell });
    assertFannedOut(project);

    const { id } = project.record('here.1', 'spec').lineage.parent;
    const driver = driverNamed(agent);
    const path = driver.findTranscript(driver.home(project.env), id);
    const transcript = readFileSync(path, 'utf8');
    const last = await runJob(project, 'train', 'later', '--from-session', 'last');
    const { parent } = project.record(last.job, 'spec').lineage;
    assert.deepEqual(
      [parent.id, parent.is_users],
      [id, true],
      "`last` is none of the jobs' sessions",
    );
    assert.equal(last.cache.verdict, 'hit');

    const other = ['train', 'low', '--from-session', id, '--effort', 'low', '--wait'];
    const { warnings, results } = await project.ok(...other);
    assert.match(warnings.join(), /written to the cache once more: its effort is high, not low/);
    assert.notEqual(results[0].cache.verdict, 'hit');
    assert.equal((await runJob(project, 'fork', 'low', '--prompt', 'Go.')).cache.verdict, 'hit');
    assert.equal(readFileSync(path, 'utf8'), transcript, "the user's session is untouched");
  });

  test(`a ${agent} session fans out over MCP`, async (t) => {
    const project = await createProject(t, TASKS);
    AGENTS[agent].addServer(project);
    const call = (name, input) => ({ mcp: { server: 'forks', name, input } });
    await userSession(
      project,
      agent,
      ...AGENTS[agent].beforeMcp,
      call('train', { base: 'here', from_session: 'current' }),
      call('fork', { base: 'here', tasks: 'tasks.csv', worktree: true, wait: true }),
    );
    assertFannedOut(project);
  });
}

test("a Claude Code session's very first tool call can adopt it, with a pin", async (t) => {
  const project = await createProject(t, TASKS);
  const shell = [
    `${FORKS_COMMAND} train here --from-session current --pin --wait`,
    `${FORKS_COMMAND} fork here --tasks tasks.csv --wait`,
  ].join(' && ');
  await userSession(project, 'claude', { shell });
  assertFannedOut(project);
  assert.equal(project.record('one.1', 'start').lineage.profile.pins, 1);
});

test('a session that cannot be found is refused', async (t) => {
  const project = await createProject(t);
  for (const wanted of ['current', 'last', '../x', '00000000-0000-4000-8000-000000000000']) {
    await project.refuses('no_session', ['train', 'api', '--from-session', wanted]);
  }
  await project.refuses('bad_usage', ['train', 'api', '--from-session', 'last', '--from', 'x']);
});
