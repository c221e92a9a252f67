// What changes under a run overnight, shown with the real Claude Code and the simulated API.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { claude } from '../../../drivers/claude/driver.ts';
import { scripted } from '../../../simulator/model/script.ts';
import { createProject, filler, ROOT } from '../../support/project.ts';
import { countLate, startGateway } from '../gateway.ts';

const CLAUDE = realpathSync(join(ROOT, 'node_modules/.bin/claude'));
const OVERLOADED = { status: 529, body: { error: { type: 'overloaded_error', message: 'Busy' } } };

/** A project whose agent talks through a gateway. `run` launches a job, and returns its record. */
async function nightProject(t) {
  const project = await createProject(t);
  const gateway = await startGateway(t, project.simulator.url);
  project.env.ANTHROPIC_BASE_URL = gateway.url;
  const put = (name, content) => {
    mkdirSync(join(project.home, '.claude'), { recursive: true });
    writeFileSync(join(project.home, name), JSON.stringify(content));
  };
  async function run(words, prompt, env) {
    const { reply } = await project.forks([...words, '--prompt', prompt, '--wait'], { env });
    assert.equal(reply.error, undefined);
    const name = words[words[0] === 'fork' ? 2 : 1];
    return { ...(await project.show(name)), launchWarnings: (reply.warnings ?? []).join('\n') };
  }
  const setSettings = (settings) => put('.claude/settings.json', settings);
  return { project, gateway, run, put, setSettings };
}

function assertCosts(job, usd) {
  assert.ok(Math.abs(job.cost_usd - usd) < 1e-7, `${job.cost_usd} and ${usd}`);
}

test('a fork of a base behind a gateway', async (t) => {
  const { project, gateway, run, put, setSettings } = await nightProject(t);
  const { world } = project;
  const fork = (name, prompt, flags = [], env = {}) =>
    run(['fork', 'api', name, ...flags], prompt, env);
  await run(['train', 'api'], filler(30_000));
  t.afterEach(() => {
    Object.assign(gateway, { request() {}, events() {} });
    setSettings({});
  });

  await t.test('is judged only once the counts have come', async () => {
    gateway.events = countLate;
    // The supervisor gets to see the response's start alone.
    gateway.pauseMs = 500;
    const job = await fork('late', 'Go.');
    gateway.pauseMs = 0;
    assert.equal(job.cache.verdict, 'hit');
    const { warmth } = JSON.parse(readFileSync(join(project.runDir, 'bases/api.json'), 'utf8'));
    assert.equal(warmth.missed_at, null);
  });

  await t.test('names a fallback model, and leaves the base warm', async () => {
    setSettings({ fallbackModel: ['claude-opus-5-6'] });
    gateway.request = ({ model }) => (model.includes('sonnet') ? OVERLOADED : undefined);
    const warmUntil = async () => (await project.ok('list')).bases[0].warm_until;
    const before = await warmUntil();
    const job = await fork('fallen', 'Go.');
    assert.deepEqual([job.status, job.model, job.cache.verdict], ['ok', 'claude-opus-5-6', null]);
    assert.match(job.warnings.join(), /fell back to claude-opus-5-6/);
    assert.equal(await warmUntil(), before);
  });

  await t.test('counts the misses after its first request', async () => {
    const [first, entries] = [gateway.bodies.length, [...world.cache]];
    gateway.request = () => {
      if (gateway.bodies.length === first + 3) world.evictCache();
    };
    const step = { shell: 'ls' };
    const job = await fork('later', scripted(step, step, step));
    for (const [key, entry] of entries) world.cache.set(key, entry);
    assert.deepEqual([job.turns, job.cache.verdict, job.cache.later_misses], [4, 'hit', 1]);
    assert.match(job.warnings.join(), /1 later request missed/);
  });

  await t.test('keeps its answer when a Stop hook asks one more question', async () => {
    const command = `grep -q '"stop_hook_active":true' || { echo 'Tests run?' >&2; exit 2; }`;
    setSettings({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });
    const job = await fork('hooked', scripted({ text: 'Two bugs.' }, { text: 'Yes.' }));
    assert.deepEqual([job.status, job.turns, job.answer], ['ok', 2, 'Two bugs.']);
    assert.match(job.warnings.join(), /Stop hook: /);
  });

  await t.test('is not ok when a hook stops it halfway', async () => {
    const hooks = [{ type: 'command', command: `echo '{"continue":false}'` }];
    setSettings({ hooks: { PreToolUse: [{ hooks }] } });
    const job = await fork('halted', scripted({ shell: 'ls' }));
    assert.equal(job.reason, 'no_result');
    assert.match(job.reason_detail, /hook_stopped/);
  });

  await t.test("gets the user's variables, but the base's effort", async () => {
    setSettings({ env: { CLAUDE_CODE_EFFORT_LEVEL: 'low' } });
    const env = { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '500000', CLAUDE_CODE_EFFORT_LEVEL: 'max' };
    const job = await fork('tuned', scripted({ shell: 'env' }), ['--allowed-tools', 'Bash'], env);
    assert.equal(job.cache.verdict, 'hit');
    const [printed] = world.charges.at(-1).toolResults;
    assert.match(printed, /AUTO_COMPACT_WINDOW=500000/);

    // Whatever else this version gives its children is a mark that the next launch must drop.
    const ours = /_(AUTO_COMPACT_WINDOW|EFFORT_LEVEL|PROMPT_CACHE_TTL|ENV_FILE|DISABLE_\w+)$/;
    const names = printed.match(/^CLAUDE\w+(?==)/gm).filter((name) => !ours.test(name));
    assert.deepEqual(
      names.filter((name) => !claude.habits.isSessionVariable(name)),
      [],
    );
  });

  await t.test('never quotes or keeps the key that its check printed', async () => {
    const key = project.env.ANTHROPIC_API_KEY;
    const flags = ['--check', 'set -x; test -z "$ANTHROPIC_API_KEY"', '--retries', '1'];
    const job = await fork('leaky', 'Go.', flags);
    assert.deepEqual([job.job, job.reason], ['leaky.2', 'check_failed']);
    assert.match(job.check.output, /test -z \*{16}/);
    assert.ok(!JSON.stringify([job, gateway.bodies.at(-1)]).includes(key));
    assert.throws(() => execFileSync('grep', ['-r', key, project.runDir]), { status: 1 });
  });

  await t.test('is launched with a warning where a policy drops its rules', async (t) => {
    put('.claude/remote-settings.json', { allowManagedPermissionRulesOnly: true });
    t.after(() => rmSync(join(project.home, '.claude/remote-settings.json'), { force: true }));
    const policy = /allowManagedPermissionRulesOnly/;
    assert.match((await project.ok('where')).warnings.join(), policy);
    const { checks } = await project.exits(4, ['doctor']);
    assert.match(checks.find(({ name }) => name === 'claude_policy').detail, policy);
    assert.match((await fork('ruled', 'Go.')).launchWarnings, policy);
  });
});

test('a base outlives an update of its agent, and a shell without its config folder', async (t) => {
  const { project, run } = await nightProject(t);
  const [versions, config] = ['versions', 'work-config'].map((name) => join(project.home, name));
  mkdirSync(versions);
  symlinkSync(CLAUDE, join(versions, '2.1.357'));
  const env = { CLAUDE_CODE_EXECPATH: join(versions, '2.1.357'), CLAUDE_CONFIG_DIR: config };
  await run(['train', 'api'], filler(30_000), env);
  await run(['fork', 'api', 'old'], 'Go.', env);
  rmSync(env.CLAUDE_CODE_EXECPATH);
  symlinkSync(CLAUDE, join(versions, '2.1.358'));

  for (const words of [
    ['continue', 'old'],
    ['fork', 'api', 'new'],
  ]) {
    const job = await run(words, 'Go on.');
    assert.deepEqual([job.status, job.cache.verdict], ['ok', 'hit']);
    assert.match(job.launchWarnings, /2\.1\.357 is gone, so jobs run .*2\.1\.358/);
    assert.match(job.launchWarnings, /work-config/);
  }
});

test('a fork of a base with a JSON Schema has no result if it answers in prose', async (t) => {
  const { project, run, put } = await nightProject(t);
  put('schema.json', { type: 'object', properties: { bugs: { type: 'number' } } });
  await run(['train', 'audit', '--json-schema', join(project.home, 'schema.json')], 'Read.');
  const job = await run(['fork', 'audit', 'prose'], 'Look.');
  assert.deepEqual([job.status, job.reason, job.answer], ['failed', 'no_result', 'OK']);
});

test('prices', async (t) => {
  const { project, run, setSettings } = await nightProject(t);
  const train = (name, model, ...flags) =>
    run(['train', name, '--model', model, ...flags], filler(30_000) + scripted({ shell: 'ls' }));
  await project.ok('init');

  await t.test("the agent's guess is marked as one", async () => {
    const job = await train('guessed', 'unheard-of');
    assert.equal(job.cost_estimated, true);
    assert.match(job.warnings.join(), /guess.*unheard-of.*prices\.json/);
  });

  await t.test("prices.json beats the guess, in the ledger and in the job's budget", async () => {
    const price = {
      input: 0.1,
      cache_read: 0.1,
      cache_write: 0.1,
      cache_write_1h: 0.1,
      output: 0.1,
    };
    writeFileSync(join(project.runDir, 'prices.json'), JSON.stringify({ cheap: price }));
    const job = await train('priced', 'cheap', '--max-budget-usd', '0.05');
    const tokens = Object.values(job.usage).reduce((sum, count) => sum + count);
    assert.deepEqual([job.status, job.cost_estimated], ['ok', false]);
    assertCosts(job, (tokens * 0.1) / 1e6);
  });

  await t.test('a budget works on an older model, and on a Bedrock profile', async () => {
    const arn = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/made-up';
    setSettings({ modelOverrides: { 'claude-sonnet-4-5': arn } });
    for (const [name, model] of Object.entries({ older: 'claude-opus-4-8', profile: arn })) {
      const prompt = scripted({ shell: 'sleep 1' });
      const job = await run(['train', name, '--model', model, '--max-budget-usd', '5'], prompt);
      assert.deepEqual([job.status, job.turns, job.cost_estimated], ['ok', 2, false], name);
    }
  });
});

test('output that a full disk cut off is made up from the transcript', async (t) => {
  const { project, run } = await nightProject(t);
  // From the marked line on, all that the agent writes is lost, as on a disk that has filled.
  const binary = join(project.home, 'claude');
  const filter = `while IFS= read -r line; do case $full$line in
    lost*) ;; *tool_result*FULL*) printf %.40s "$line"; full=lost ;; *) printf '%s\\n' "$line" ;;
  esac; done`;
  writeFileSync(binary, `#!/bin/sh\n'${CLAUDE}' "$@" | ${filter}\n`, { mode: 0o755 });
  await run(['train', 'api', '--binary', binary], filler(30_000));

  const billedBefore = project.world.billedUsd();
  const prompt = scripted({ shell: 'echo FULL' }, { shell: 'ls' }, { text: 'All done.' });
  const job = await run(['fork', 'api', 'cut', '--stall-after-s', '20'], prompt);
  assert.deepEqual([job.status, job.answer, job.turns], ['ok', 'All done.', 3]);
  assertCosts(job, project.world.billedUsd() - billedBefore);
  assert.match(job.warnings.join(), /disk.*transcript/);
});

test('the payer agrees with `claude auth status`', async (t) => {
  const { project, put } = await nightProject(t);
  put('.claude.json', { primaryApiKey: 'sk-ant-made-up' });
  const clouds = [
    'BEDROCK',
    'FOUNDRY',
    'ANTHROPIC_AWS',
    'ANTHROPIC_GOOGLE_CLOUD',
    'MANTLE',
    'VERTEX',
  ];
  const payers = (used) => {
    const switches = Object.fromEntries(used.map((cloud) => [`CLAUDE_CODE_USE_${cloud}`, '1']));
    const env = { ...project.env, ...switches, ANTHROPIC_API_KEY: undefined };
    const status = JSON.parse(execFileSync(CLAUDE, ['auth', 'status'], { env }));
    return { status, ours: claude.billing({ env, cwd: project.repo }).path };
  };
  for (const index of clouds.keys()) {
    const { status, ours } = payers(clouds.slice(index));
    assert.equal(ours.replaceAll('_', ''), status.apiProvider.toLowerCase());
  }
  const { status, ours } = payers([]);
  assert.deepEqual([status.apiKeySource, ours], ['/login managed key', 'console']);
});

test('doctor names an old agent, and calls a question that got no answer unknown', async (t) => {
  const project = await createProject(t);
  const binary = join(project.home, 'claude');
  const script = `case $1 in --version) echo 2.1.258 ;; auth) exec sleep 60 ;; *) exec '${CLAUDE}' "$@" ;; esac`;
  writeFileSync(binary, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  await project.ok('init', '--binary', binary);
  const { checks } = await project.exits(4, ['doctor']);
  const troubled = checks.filter(({ ok }) => !ok);
  assert.deepEqual(
    troubled.map(({ name, ok }) => [name, ok]),
    [
      ['claude', false],
      ['claude_login', null],
    ],
  );
  assert.match(troubled[0].detail, /2\.1\.258 is too old/);
  assert.match((await project.ok('where')).warnings.join(), /too old/);
});
