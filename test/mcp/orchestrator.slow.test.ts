// The real Claude Code, scripted through the simulator, is the caller of forks.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { scripted } from '../../simulator/model/script.ts';
import { bash, createProject, FORKS, filler } from '../support/project.ts';

const REQUEST = 'Have forks review this repository.';
const QUICK = scripted({ text: 'quick is done' });
const SLOW = scripted({ text: 'slow is done', gate: 'orchestrator-gone' });
const FILES = { 'base.md': filler(30_000) };

test('Claude Code orchestrates through its Bash tool, and the forks outlive it', async (t) => {
  await orchestrate(
    await createProject(t, FILES),
    ['--allowed-tools', 'Bash(forks:*)'],
    [
      bash('forks train api --brief base.md --run review'),
      bash(`forks fork api quick --prompt '${QUICK}' --run review`),
      bash(`forks fork api slow --prompt '${SLOW}' --run review`),
      bash('forks wait quick --run review'),
    ],
  );
});

test('Claude Code orchestrates through the MCP server, and the forks outlive both', async (t) => {
  const config = { mcpServers: { forks: { command: 'forks', args: ['mcp'] } } };
  const tool = (name, input) => ({
    name: `mcp__forks__${name}`,
    input: { ...input, run: 'review' },
  });
  await orchestrate(
    await createProject(t, FILES),
    ['--mcp-config', JSON.stringify(config), '--allowed-tools', 'mcp__forks'],
    [
      tool('train', { base: 'api', brief: 'base.md' }),
      tool('fork', { base: 'api', name: 'quick', prompt: QUICK }),
      tool('fork', { base: 'api', name: 'slow', prompt: SLOW }),
      tool('wait', { names: ['quick'] }),
    ],
  );
});

async function orchestrate(project, flags, calls) {
  const { world } = project;
  const bin = join(project.root, 'bin');
  mkdirSync(bin);
  symlinkSync(FORKS, join(bin, 'forks'));
  world.script = ({ prompt, step }) =>
    prompt === REQUEST ? { tools: calls.slice(step, step + 1) } : undefined;

  const env = { ...project.env, PATH: [bin, project.env.PATH].join(delimiter) };
  const args = ['-p', '--permission-mode', 'dontAsk', ...flags];
  const session = promisify(execFile)('claude', args, { cwd: project.repo, env });
  session.child.stdin.end(REQUEST);
  await session;

  const seen = world.charges
    .filter(({ prompt }) => prompt === REQUEST)
    .flatMap(({ toolResults }) => toolResults.map(replyIn));
  assert.deepEqual(
    seen.map(({ ok, jobs, results }) => [ok, (jobs ?? results).map(({ job }) => job)]),
    ['api.1', 'quick.1', 'slow.1', 'quick.1'].map((job) => [true, [job]]),
  );
  const [quick] = seen.at(-1).results;
  assert.deepEqual([quick.answer, quick.cache.verdict], ['quick is done', 'hit']);

  const { jobs } = await project.ok('list', '--run', 'review', '--status', 'running,queued');
  assert.deepEqual(
    jobs.map(({ job }) => job),
    ['slow.1'],
  );
  world.openGate('orchestrator-gone');
  const { results } = await project.ok('wait', '--run', 'review');
  assert.deepEqual(
    results.map(({ job, status, answer, cache }) => [job, status, answer, cache?.verdict]),
    [
      ['api.1', 'ok', 'OK', undefined],
      ['slow.1', 'ok', 'slow is done', 'hit'],
    ],
  );
}

/** A tool result is text or a list of text blocks, and the agent may add reminders after it. */
function replyIn(toolResult) {
  const text = toolResult.startsWith('[') ? JSON.parse(toolResult)[0].text : toolResult;
  assert.ok(text.startsWith('{'), text);
  return JSON.parse(text.split('\n')[0]);
}
