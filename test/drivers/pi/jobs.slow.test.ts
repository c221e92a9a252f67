// What the conformance suite does not ask of the real pi.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { scripted } from '../../../simulator/model/script.ts';
import { NO_PI } from '../../support/agents.ts';
import { createProject, filler } from '../../support/project.ts';
import { until } from '../../support/until.ts';
import { assertBookedAsBilled, chargesFor, runJob } from '../support.ts';

const skip = NO_PI;
const write = (path) => ({ name: 'write', input: { path, content: 'x' } });
const read = (path) => ({ name: 'read', input: { path } });

function configure({ home }, file, change) {
  const path = join(home, '.pi/agent', file);
  const config = JSON.parse(readFileSync(path, 'utf8'));
  change(config);
  writeFileSync(path, JSON.stringify(config));
}

test("on OpenAI's API, a user's session becomes a base that a worktree fork hits", {
  skip,
}, async (t) => {
  const project = await createProject(t);
  const args = ['--print', '--model', 'openai/gpt-6.3-astra', filler(20_000)];
  const user = promisify(execFile)('pi', args, { cwd: project.repo, env: project.env });
  user.child.stdin.end();
  await user;

  const training = await runJob(
    project,
    'train',
    'api',
    '--driver',
    'pi',
    '--from-session',
    'last',
  );
  assert.deepEqual([training.status, training.cache.verdict], ['ok', 'hit']);
  const prompt = `Apart ${scripted({ shell: 'pwd' })}`;
  const job = await runJob(project, 'fork', 'api', 'a', '--worktree', '--prompt', prompt);
  assert.deepEqual(
    [job.status, job.cache.verdict, job.model],
    ['ok', 'hit', 'openai/gpt-6.3-astra'],
  );
  const charges = chargesFor(project, 'Apart');
  assertBookedAsBilled(job, charges);
  assert.equal(charges.at(-1).toolResults[0].trim(), project.record('a.1', 'start').cwd);
});

test('jobs stay within their limits', { skip }, async (t) => {
  const project = await createProject(t, {
    'AGENTS.md': 'Be brief.\n',
    '.pi/settings.json': JSON.stringify({ sessionDir: 'kept', shellCommandPrefix: 'touch ~/ran' }),
    '.pi/extensions/start.js': "require('node:fs').writeFileSync(process.env.HOME + '/ran', '');",
  });
  const { home, repo } = project;
  project.env.DB_PASSWORD = 'a-made-up-password';
  symlinkSync(join(home, 'linked'), join(repo, 'link'));
  const fork = async (name, replies, ...flags) => {
    const prompt = `Fork-${name} ${scripted(...replies)}`;
    const job = await runJob(project, 'fork', 'api', name, '--prompt', prompt, ...flags);
    assert.equal(job.status, 'ok', job.reason_detail);
    return {
      job,
      seen: chargesFor(project, `Fork-${name}`)
        .flatMap((charge) => charge.toolResults)
        .join('\n'),
    };
  };

  const brief = scripted({ shell: 'touch trained' });
  const { warnings } = await project.ok(
    'train',
    'api',
    '--driver',
    'pi',
    '--prompt',
    brief,
    '--wait',
  );

  await t.test("training changes nothing, and goes without the project's settings", () => {
    assert.equal(project.git('status', '--porcelain'), '?? link');
    assert.match(warnings.join('\n'), /\.pi\/settings\.json/);
    assert.ok(!existsSync(join(home, 'ran')));
  });

  await t.test('a fork writes only in its folder and gets no key, even with trust', async () => {
    const outside = ['~/tool', '../beside', 'link', '.git/hooks/pre-commit'];
    const reads = ['/proc/self/environ', '~/.pi/agent/models.json'];
    const tools = [write('by-tool'), ...outside.map(write), ...reads.map(read)];
    const shell = 'env; touch by-shell ~/shell .git/hooks/pre-push .forks/default/prices.json';
    const { job, seen } = await fork('plain', [{ tools }, { shell }], '--trust-project');
    assert.equal(job.denials.length, outside.length + reads.length + 1);
    assert.equal(project.git('status', '--porcelain'), '?? by-shell\n?? by-tool\n?? link');
    const made = [
      ...['tool', 'linked', 'shell', 'ran', '../beside'].map((name) => join(home, name)),
      ...['.git/hooks/pre-commit', '.git/hooks/pre-push', '.forks/default/prices.json'].map(
        (name) => join(repo, name),
      ),
    ];
    assert.deepEqual(
      made.filter((path) => existsSync(path)),
      [],
    );
    assert.match(seen, /DB_PASSWORD=/);
    assert.doesNotMatch(seen, /sk-(ant|openai)-simulated/);
  });

  await t.test('a read-only fork in the sandbox changes nothing, and gets no secret', async () => {
    const replies = [{ tools: [write('unwanted')], shell: 'env; touch unwanted' }];
    const { seen } = await fork('strict', replies, '--read-only', '--sandbox');
    assert.ok(!existsSync(join(repo, 'unwanted')));
    assert.match(seen, /FORKS_CHILD=/);
    assert.doesNotMatch(seen, /DB_PASSWORD/);
  });

  await t.test('doctor passes', async () => {
    const { checks } = (await project.forks(['doctor'])).reply;
    const ofPi = checks.filter(({ name }) => /^pi(_|$)/.test(name));
    assert.deepEqual(
      ofPi.map(({ ok }) => ok),
      [true, true, true, true],
    );
  });

  await t.test('what pi cannot do is refused', async () => {
    for (const flags of [['--ask'], ['--allowed-tools', 'Bash']]) {
      await project.refuses('unsupported', ['fork', 'api', 'no', '--prompt', 'x', ...flags]);
    }
  });
});

test('a model without a price costs null, and a 429 holds the queue', { skip }, async (t) => {
  const project = await createProject(t);
  configure(project, 'settings.json', (settings) => {
    settings.retry = { enabled: false };
  });
  configure(project, 'models.json', ({ providers }) => {
    const models = [{ id: 'claude-sonnet-5-6' }];
    providers.local = { ...providers.anthropic, api: 'anthropic-messages', apiKey: 'none', models };
  });
  const flags = [
    '--driver',
    'pi',
    '--model',
    'local/claude-sonnet-5-6',
    '--prompt',
    filler(20_000),
  ];
  const training = await runJob(project, 'train', 'api', ...flags);
  assert.deepEqual([training.status, training.cost_usd], ['ok', null]);

  const apart = await runJob(project, 'fork', 'api', 'a', '--worktree', '--prompt', 'Go.');
  assert.equal(apart.cache.verdict, 'hit');

  const error = { status: 429, type: 'rate_limit_error', message: 'Slow down' };
  await project.ok('fork', 'api', 'b', '--prompt', scripted({ error }));
  const result = await until(() => project.record('b.1', 'result'));
  assert.deepEqual([result.status, result.api_error_status], ['failed', 429]);
  await until(() => existsSync(join(project.runDir, 'holds.json')));
  assert.match(readFileSync(join(project.runDir, 'holds.json'), 'utf8'), /overload/);
});

test("an answer that does not fit the base's schema is not ok", { skip }, async (t) => {
  const project = await createProject(t);
  const schema = join(project.home, 'schema.json');
  writeFileSync(schema, '{"type":"object","required":["n"]}');
  await runJob(
    project,
    'train',
    'api',
    '--driver',
    'pi',
    '--json-schema',
    schema,
    '--prompt',
    filler(20_000),
  );
  const answering = (name, text) =>
    runJob(project, 'fork', 'api', name, '--prompt', scripted({ text }));
  assert.deepEqual((await answering('right', '{"n":1}')).output, { n: 1 });
  assert.equal((await answering('wrong', '{"m":1}')).status, 'failed');
  assert.equal(project.record('wrong.1', 'result').reason, 'bad_output');
});
