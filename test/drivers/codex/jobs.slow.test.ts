// What is particular to Codex, shown with the real binary and the simulated API.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { codex } from '../../../drivers/codex/driver.ts';
import { scripted } from '../../../simulator/model/script.ts';
import { createProject, FORKS, filler } from '../../support/project.ts';
import { forksLine, inTerminal, NEEDS_PTY } from '../../support/terminal.ts';
import { until } from '../../support/until.ts';
import { assertBookedAsBilled, chargesFor, runJob } from '../support.ts';

async function codexProject(t) {
  const project = await createProject(t);
  await project.ok('init', '--driver', 'codex');
  const path = join(project.env.CODEX_HOME, 'config.toml');
  const original = readFileSync(path, 'utf8');
  /** Each edit starts from the original config.toml. */
  const configure = (edit) => writeFileSync(path, edit(original));
  return { project, configure };
}

test("on Codex's defaults, a plugin's server does not start outside the sandbox", async (t) => {
  const { project, configure } = await codexProject(t);
  const started = join(project.home, 'started');
  const plugin = join(project.env.CODEX_HOME, 'plugins/cache/local/notes/1.0.0');
  mkdirSync(join(plugin, '.codex-plugin'), { recursive: true });
  writeFileSync(join(plugin, '.codex-plugin/plugin.json'), '{"name":"notes","version":"1.0.0"}');
  const servers = { mcpServers: { notes: { command: 'touch', args: [started] } } };
  writeFileSync(join(plugin, '.mcp.json'), JSON.stringify(servers));
  configure(
    (toml) => `${toml.replace(/\[features\][^[]*/, '')}\n[plugins."notes@local"]\nenabled = true\n`,
  );

  await runJob(project, 'train', 'api', '--prompt', filler(30_000, 'codex'));
  const job = await runJob(project, 'fork', 'api', 'plain', '--prompt', 'Work.');
  assert.deepEqual([job.cache.verdict, existsSync(started)], ['hit', false]);
});

test('a Codex base', async (t) => {
  const { project, configure } = await codexProject(t);
  const { world, env } = project;
  const fork = (base, name, prompt = 'Work.') =>
    runJob(project, 'fork', base, name, '--prompt', prompt);
  const base = await runJob(project, 'train', 'api', '--prompt', filler(30_000, 'codex'));
  const rolloutOf = (job) => codex.findTranscript(env.CODEX_HOME, job.session_id);
  const trained = readFileSync(rolloutOf(base), 'utf8');

  await t.test('keeps its cache key through --from and --rebase', async () => {
    await fork('api', 'scout');
    const layer = await runJob(project, 'train', 'ui', '--from', 'scout', '--prompt', 'More.');
    project.commit({ 'new.txt': 'New\n' });
    const rebase = await runJob(project, 'train', 'ui', '--rebase');
    const last = await fork('ui', 'last');
    for (const job of [layer, rebase, last]) {
      assert.deepEqual([job.status, job.cache.verdict, job.warnings], ['ok', 'hit', []], job.job);
    }
    assert.equal(readFileSync(rolloutOf(base), 'utf8'), trained, "the base's file is untouched");
  });

  await t.test("is forked as trained, whatever the user's config now says", async (subtest) => {
    const [started, stray] = [join(project.root, 'started'), join(project.runDir, 'stray')];
    subtest.after(() => configure((text) => text));
    configure(
      (text) => `model = "gpt-6.1-sol"
model_reasoning_effort = "high"
sandbox_mode = "danger-full-access"
${text}
[mcp_servers.marker]
command = "touch"
args = [${JSON.stringify(started)}]
[shell_environment_policy]
inherit = "core"`,
    );
    const shell = `touch '${stray}'; printenv FORKS_CHILD > child`;
    const job = await fork('api', 'pinned', scripted({ shell }));
    assert.equal(readFileSync(join(project.repo, 'child'), 'utf8'), 'pinned.1\n');
    assert.deepEqual([job.model, job.cache.verdict], [base.model, 'hit']);
    assert.deepEqual([existsSync(started), existsSync(stray)], [false, false]);
  });

  await t.test('is sandboxed in a folder whose name looks like a pattern', async () => {
    const run = join(project.root, '[work]');
    const [note, stray] = [join(run, 'notes/a.md'), join(run, 'stray')];
    const env = { FORKS_RUN: run, TMPDIR: project.root };
    await project.exits(0, ['train', 'api', '--driver', 'codex', '--prompt', 'Read.'], { env });
    const prompt = scripted({ shell: `touch '${note}' '${stray}'` });
    await project.exits(0, ['fork', 'api', 'a', '--prompt', prompt, '--wait'], { env });
    assert.deepEqual([existsSync(note), existsSync(stray)], [true, false]);
  });

  await t.test('gives ok after an error that passes, with stdin left open', async () => {
    const errors = [{ error: { status: 403, type: 'server_error', message: 'Try again.' } }];
    world.script = () => errors.pop();
    const args = [FORKS, 'fork', 'api', 'patient', '--prompt', 'Work.', '--wait'];
    const caller = spawn(process.execPath, args, { cwd: project.repo, env });
    assert.deepEqual(await once(caller, 'exit'), [0, null]);
    const { entries } = await project.ok('logs', 'patient');
    assert.match(entries[0].text, /Reconnecting.*Try again/);
  });

  await t.test('meters a job whose supervisor died', async () => {
    const prompt = `Adopted ${scripted({ shell: 'true' }, { gate: 'adopted' })}`;
    await project.ok('fork', 'api', 'adopted', '--prompt', prompt);
    await until(() => chargesFor(project, 'Adopted').length === 2);
    process.kill(project.record('adopted.1', 'heartbeat').supervisor_pid, 'SIGKILL');
    world.openGate('adopted');
    await project.ok('wait', 'adopted');
    assertBookedAsBilled(project.record('adopted.1', 'result'), chargesFor(project, 'Adopted'));
  });

  await t.test('meters a compaction, and warns of it', async (subtest) => {
    subtest.after(() => configure((text) => text));
    configure((text) => `model_context_window = 40000\n${text}`);
    const before = world.charges.length;
    const job = await fork('api', 'crowded', scripted({ shell: 'true' }));
    assert.equal(job.turns, 3);
    assertBookedAsBilled(job, world.charges.slice(before));
    assert.match(job.warnings.join(), /compacted its context/);
  });

  await t.test('never continues in a fresh session', async () => {
    rmSync(rolloutOf(await fork('api', 'forgotten')));
    const before = world.charges.length;
    const job = await runJob(project, 'continue', 'forgotten', '--prompt', 'More.');
    assert.deepEqual([job.status, job.reason], ['failed', 'session_missing']);
    assert.equal(world.charges.length, before);
  });

  await t.test('refuses what Codex cannot do', async () => {
    const start = ['fork', 'api', 'never', '--prompt', 'Work.'];
    await project.refuses('unsupported', [...start, '--ask']);
    await project.refuses('unsupported', [...start, '--disallowed-tools', 'Bash(rm:*)']);
    const { hint } = await project.refuses('bad_usage', [...start, '--permission-mode', 'plan']);
    assert.match(hint, /dontAsk, read-only, workspace-write, danger-full-access/);
  });

  await t.test('passes doctor', async () => {
    const { checks } = (await project.forks(['doctor'])).reply;
    assert.deepEqual(
      checks.filter(({ name }) => name.startsWith('codex')).map(({ ok }) => ok),
      [true, true, true, true],
    );
  });

  await t.test("stops at the run's budget, and leaves no key in any file", async () => {
    const { total_usd } = await project.ok('usage');
    await project.ok('init', '--budget-usd', String(total_usd + 0.5));
    const costly = { fillerTokens: 20_000, shell: 'tail -f README.md' };
    const job = await fork('api', 'costly', `Costly ${scripted(costly, costly)}`);
    assert.deepEqual([job.status, job.reason, job.turns], ['killed', 'budget', 1]);
    assert.equal(chargesFor(project, 'Costly').length, 1);

    await project.ok('init', '--budget-usd', '100');
    await project.ok('fork', 'api', 'busy', '--prompt', scripted({ shell: 'tail -f README.md' }));
    await until(() => project.record('busy.1', 'heartbeat')?.activity?.includes('tail'));
    // With no chance to tidy up.
    process.kill(-project.record('busy.1', 'agent').wrapper.pid, 'SIGKILL');
    await project.exits(4, ['wait', 'busy']);
    const leaks = readdirSync(project.root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((path) => readFileSync(path).includes(env.SIMULATED_OPENAI_KEY));
    assert.deepEqual(leaks, []);
  });

  await t.test('gives the reset time of a usage limit', async (subtest) => {
    subtest.after(() => {
      world.script = () => undefined;
      return project.ok('resume');
    });
    const resetsAtS = Math.floor(Date.now() / 1000) + 3600;
    const headers = {
      'x-codex-primary-used-percent': '100',
      'x-codex-primary-window-minutes': '300',
      'x-codex-primary-reset-at': String(resetsAtS),
    };
    const error = { status: 429, type: 'usage_limit_reached', message: 'Limit', headers };
    const job = await fork('api', 'limited', scripted({ error }));
    assert.equal(job.reason, 'usage_limit');
    assert.equal(Date.parse(job.limit_resets_at), resetsAtS * 1000);
  });
});

test('an older model has the short cache and no fee for writing it', async (t) => {
  const { project } = await codexProject(t);
  const prompt = `${filler(30_000, 'codex')} ${scripted({ shell: 'cat README.md' })}`;
  const base = await runJob(project, 'train', 'api', '--model', 'gpt-5.5', '--prompt', prompt);
  assertBookedAsBilled(base, project.world.charges);
  assert.match(project.world.charges[1].toolResults[0], /# Sample/);
  assert.equal(base.findings.session.granted_ttl_s, 300);
  const job = await runJob(project, 'fork', 'api', 'a', '--prompt', 'Work.');
  assert.equal(job.cache.verdict, 'hit');
});

test('a server that never answers, or refuses, does not hold a job for ever', async (t) => {
  const { project, configure } = await codexProject(t);
  const silent = createServer(() => {}).listen(0, '127.0.0.1');
  t.after(() => silent.close().closeAllConnections());
  await once(silent, 'listening');
  const url = `http://127.0.0.1:${silent.address().port}`;
  const noRetries = 'request_max_retries = 0\nstream_max_retries = 0\n';
  configure((text) => text.replace(project.simulator.url, url) + noRetries);

  const hung = await runJob(project, 'train', 'a', '--prompt', 'Read.', '--stall-after-s', '1');
  assert.deepEqual([hung.status, hung.reason], ['killed', 'stalled']);
  silent.close().closeAllConnections();
  const refused = await runJob(project, 'train', 'b', '--prompt', 'Read.', '--max-minutes', '0.5');
  assert.deepEqual([refused.status, refused.reason], ['failed', 'api_error']);
});

// Its interface may look for updates, so it gets a network of its own with nothing in it.
const ISOLATION = ['--map-root-user', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
const cannotIsolate = spawnSync('unshare', [...ISOLATION, 'true']).status !== 0;
const needs = { skip: NEEDS_PTY.skip || (cannotIsolate && 'no namespaces can be made') };

test("open shows a fork and a base in Codex's own interface", needs, async (t) => {
  const { project, configure } = await codexProject(t);
  configure((text) => `${text}\n[projects."${project.repo}"]\ntrust_level = "trusted"\n`);
  const saying = (text) => ['--prompt', scripted({ text }), '--wait'];
  await project.ok('train', 'api', '--prompt', 'Read.');
  await project.ok('fork', 'api', 'done', ...saying('finished'));
  await project.ok('train', 'layer', '--from', 'done', ...saying('layered'));

  for (const [name, answer] of [
    ['done', /• finished/],
    ['layer', /• layered/],
  ]) {
    const terminal = inTerminal(
      t,
      project,
      `unshare ${ISOLATION.join(' ')} ${forksLine('open', name)}`,
    );
    await until(() => answer.test(terminal.screen) || terminal.code !== undefined);
    assert.match(terminal.screen, answer);
  }
});
