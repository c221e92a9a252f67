// What forks relies on in the real Claude Code.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../../simulator/model/script.ts';
import { OVERLOADED } from '../../support/jobs.ts';
import { bash, createProject, trainedProject, write } from '../../support/project.ts';

const NO_RETRIES = { env: { CLAUDE_CODE_MAX_RETRIES: '0' } };

function setUserSettings(project, settings) {
  mkdirSync(join(project.home, '.claude'), { recursive: true });
  writeFileSync(join(project.home, '.claude/settings.json'), JSON.stringify(settings));
}

test('a fork of a trained base', async (t) => {
  const project = await trainedProject(t);
  const { repo, runDir, world } = project;
  const fork = async (code, name, prompt, flags = [], options = {}) => {
    await project.exits(
      code,
      ['fork', 'api', name, '--prompt', prompt, '--wait', ...flags],
      options,
    );
    return project.show(name);
  };

  await t.test('may edit its folder and its note, and nothing else of the run', async () => {
    const denied = [
      join(runDir, 'config.json'),
      join(runDir, 'notes/other.md'),
      join(repo, '.forks/other/config.json'),
      join(project.home, 'outside.txt'),
    ];
    const note = join(runDir, 'notes/editor.md');
    const writes = [join(repo, 'new.txt'), note, ...denied].map((path) => write(path, 'text'));
    const job = await fork(
      0,
      'editor',
      scripted({ tools: writes.slice(0, 3) }, { tools: writes.slice(3) }),
    );
    assert.equal(readFileSync(join(repo, 'new.txt'), 'utf8'), 'text');
    assert.equal(job.note, note);
    assert.deepEqual(
      job.denials.map(({ input }) => input.file_path),
      denied,
    );
    assert.match(job.hint, /--allowed-tools/);

    await project.ok('continue', 'editor', '--prompt', 'Again.', '--wait');
    assert.equal(
      (await project.show('editor')).note,
      null,
      'the second job did not write the note',
    );
  });

  await t.test('may not push, rebase, reset or clean, even with git allowed', async () => {
    const forbidden = ['git push', 'git rebase main', 'git reset --hard', 'git -C . clean -fd'];
    const tools = ['git branch allowed', ...forbidden].map(bash);
    const job = await fork(0, 'git', scripted({ tools }), ['--allowed-tools', 'Bash(git:*)']);
    assert.deepEqual(
      job.denials.map(({ input }) => input.command),
      forbidden,
    );
    assert.match(project.git('branch'), /allowed/);
    assert.equal(job.cache.verdict, 'hit');
  });

  await t.test('still hits when Bash and Edit are denied whole', async () => {
    const tools = [bash('ls'), write(join(repo, 'denied.txt'), 'text')];
    const job = await fork(0, 'reader', scripted({ tools }), [
      '--disallowed-tools',
      'Bash,Edit,Write',
    ]);
    assert.equal(job.cache.verdict, 'hit');
    assert.equal(job.denials.length, 2);
    const { message } = await project.refuses('base_drifted', [
      'fork',
      'api',
      '--prompt',
      'x',
      '--disallowed-tools',
      'Grep',
    ]);
    assert.match(message, /Grep/);
  });

  await t.test('still hits after commits and new default model and effort settings', async () => {
    project.commit({ 'CLAUDE.md': 'New rules.' });
    setUserSettings(project, { model: 'haiku', effortLevel: 'low' });
    const job = await fork(0, 'pinned', 'Go.', [], { env: { ANTHROPIC_MODEL: 'opus' } });
    assert.equal(job.model, 'claude-sonnet-5-6');
    assert.equal(job.cache.verdict, 'hit');
  });

  await t.test("drops an orchestrator's marks, and keeps the user's variables", async () => {
    const env = {
      CLAUDE_CODE_ENTRYPOINT: 'claude-vscode',
      CLAUDE_CODE_SIMPLE: '1',
      CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1',
      CLAUDE_CODE_EFFORT_LEVEL: 'max',
      MY_SETTING: 'mine',
    };
    const prompt = scripted({ tools: [bash('printenv MY_SETTING FORKS_CHILD')] });
    const job = await fork(0, 'clean', prompt, ['--allowed-tools', 'Bash'], { env });
    assert.equal(job.cache.verdict, 'hit');
    assert.deepEqual(world.charges.at(-1).toolResults, ['mine\nclean.1']);
    await project.ok('continue', 'clean', '--prompt', 'Again.', '--wait');
  });

  await t.test(
    'has a frame of under 150 tokens, and leaves the standing rules to the base',
    async () => {
      await fork(0, 'framed', 'Go.');
      const frame = world.charges.findLast(({ prompt }) => prompt.includes('Go.')).prompt;
      assert.ok(frame.length < 150 * 3, frame);
      assert.ok(frame.includes(join(runDir, 'notes/framed.md')) && frame.includes('Do not commit'));
      assert.match(world.charges[0].prompt, /nobody answers questions/);
    },
  );

  await t.test('fails with the reason and the words of the API', async () => {
    const credit = {
      status: 400,
      type: 'invalid_request_error',
      message: 'Your credit balance is too low',
    };
    const missing = { status: 404, type: 'not_found_error', message: 'model: gone' };
    const cases = [
      ['overloaded', OVERLOADED, 'api_error', /529/, 'overload'],
      ['credit', credit, 'api_error', /Credit balance/, 'credit'],
      ['missing', missing, 'model_refused', /model/, undefined],
    ];
    const { warm_until: before } = (await project.ok('list')).bases[0];
    for (const [name, error, reason, words, fault] of cases) {
      world.script = () => ({ error });
      const job = await fork(4, name, 'Fail.', [], NO_RETRIES);
      assert.deepEqual(
        [job.status, job.reason, job.api_error_status],
        ['failed', reason, error.status],
      );
      assert.match(job.reason_detail, words);
      assert.deepEqual([job.cost_usd, job.turns, job.cache.verdict], [0, 0, null]);
      assert.match(job.hint, /forks|--model/);
      assert.equal(project.record(job.job, 'result').shared_fault, fault);
      await project.ok('resume');
    }
    world.script = () => undefined;
    assert.equal((await project.ok('list')).bases[0].warm_until, before, 'a failure warms nothing');
  });

  await t.test('that never had a session goes on from the base, with both briefs', async () => {
    const error = { status: 400, type: 'invalid_request_error', message: 'Bad request' };
    world.script = () => ({ error });
    await fork(4, 'refused', 'Fail.', [], NO_RETRIES);
    world.script = () => undefined;
    await project.ok('continue', 'refused', '--prompt', 'Once more.', '--wait');
    assert.match(world.charges.at(-1).prompt, /Fail\.\s+Once more\./);
    assert.equal((await project.show('refused')).cache.verdict, 'hit');
  });

  await t.test('fails as session_missing once the transcripts are gone', async (subtest) => {
    await fork(0, 'early', 'Go.');
    const [projects, aside] = [join(project.home, '.claude/projects'), join(project.root, 'aside')];
    renameSync(projects, aside);
    subtest.after(() => cpSync(aside, projects, { recursive: true }));
    assert.equal((await fork(4, 'late', 'Go.')).reason, 'session_missing');
    const { results } = await project.exits(4, ['continue', 'early', '--prompt', 'Go.', '--wait']);
    assert.equal(results[0].reason, 'session_missing');
  });
});

test('training changes nothing, whatever the saved settings allow', async (t) => {
  const project = await createProject(t);
  await project.ok('init', '--permission-mode', 'acceptEdits', '--allowed-tools', 'Edit');
  const tools = [write(join(project.repo, 'a.txt'), 'text'), bash('touch b.txt')];
  const { results } = await project.ok('train', 'api', '--prompt', scripted({ tools }), '--wait');
  assert.equal(results[0].denials, 2);
  assert.equal(project.git('status', '--porcelain'), '');
});

test('a model that the settings do not admit is warned of, and stopped at run time', async (t) => {
  const project = await createProject(t);
  setUserSettings(project, { availableModels: ['sonnet'] });
  const { warnings } = await project.ok('init', '--model', 'haiku');
  assert.ok(warnings.some((warning) => /does not admit the model "haiku"/.test(warning)));

  const prompt = scripted({ gate: 'never' });
  const { results } = await project.exits(4, ['train', 'api', '--prompt', prompt, '--wait']);
  assert.equal(results[0].reason, 'model_refused');
  assert.match(results[0].reason_detail, /Asked for haiku, but Claude Code substituted claude-/);
  await project.refuses('base_failed', ['fork', 'api', '--prompt', 'Go.']);

  await project.ok('train', 'api', '--model', 'sonnet', '--prompt', 'Read.', '--wait');
  assert.equal((await project.ok('list')).bases[0].model, 'claude-sonnet-5-6');
});

test('a run overrides the preamble and the templates', async (t) => {
  const project = await createProject(t);
  mkdirSync(join(project.runDir, 'templates'), { recursive: true });
  writeFileSync(join(project.runDir, 'preamble.md'), 'Speak Latin.');
  writeFileSync(join(project.runDir, 'templates/fork.md'), 'No place for it.');
  await project.ok('train', 'api', '--prompt', 'Read.', '--wait');
  assert.match(project.world.charges[0].prompt, /^Speak Latin\./);

  await project.refuses('bad_template', ['fork', 'api', 'a', '--prompt', 'Go.']);
  assert.ok(!existsSync(project.jobFile('a.1', '')));
  writeFileSync(join(project.runDir, 'templates/fork.md'), 'Dear {name}: {brief}');
  await project.ok('fork', 'api', 'a', '--prompt', 'Go.', '--wait');
  assert.match(project.world.charges.at(-1).prompt, /^Dear a: Go\.\n/);
});
