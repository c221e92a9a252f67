import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { fieldsOf } from '../commands/core/fields.ts';
import { AttentionSchema } from '../commands/views/attention.ts';
import { PROGRAM } from '../program.ts';
import { ReasonSchema, StatusSchema } from '../registry/result.ts';
import { scripted } from '../simulator/model/script.ts';
import { packageVersion } from '../system/package.ts';
import { createProject, ROOT } from './support/project.ts';

const PLUGIN = join(ROOT, 'templates/plugin');
const SKILL = readFileSync(join(PLUGIN, 'skills/forks/SKILL.md'), 'utf8');

test('the skill is under 150 lines, and covers every status, reason and kind of attention', () => {
  assert.ok(SKILL.split('\n').length < 150);
  const lists = [StatusSchema, ReasonSchema, AttentionSchema.entries.kind];
  const words = lists.flatMap(({ options }) => options);
  assert.deepEqual(
    words.filter((word) => !SKILL.includes(`\`${word}\``)),
    [],
  );
});

test('the skill names only commands and flags that exist', () => {
  // --format belongs to the command line, not to a command.
  const flagsOf = (command) => ['--format', ...fieldsOf(command).map(({ label }) => label)];
  const unknownFlags = (text, known) =>
    (text.match(/--[a-z][a-z-]*/g) ?? []).filter((flag) => !known.includes(flag));

  assert.deepEqual(unknownFlags(SKILL, PROGRAM.flatMap(flagsOf)), []);
  for (const [line, name] of SKILL.matchAll(/(?<=^|`)forks ([a-z]+)[^`\n]*/gm)) {
    const command = PROGRAM.find((candidate) => candidate.name === name);
    assert.ok(command, line);
    assert.deepEqual(unknownFlags(line, flagsOf(command)), [], line);
  }
});

test("the plugin has the package's version, by which the agents notice an update", () => {
  const { version } = JSON.parse(readFileSync(join(PLUGIN, '.claude-plugin/plugin.json'), 'utf8'));
  assert.equal(version, packageVersion());
});

test('the plugin installs in the real agents', async (t) => {
  const project = await createProject(t);
  async function run(program, ...args) {
    const running = promisify(execFile)(program, args, { cwd: project.repo, env: project.env });
    running.child.stdin.end();
    return (await running).stdout;
  }

  await t.test('Claude Code finds it valid, and gives the model its skill', async () => {
    await run('claude', 'plugin', 'validate', '--strict', ROOT);
    await run('claude', 'plugin', 'validate', '--strict', PLUGIN);
    await run('claude', 'plugin', 'marketplace', 'add', ROOT);
    await run('claude', 'plugin', 'install', 'forks@agent-forks');
    const useSkill = scripted({ tools: [{ name: 'Skill', input: { skill: 'forks:forks' } }] });
    await run('claude', '-p', useSkill, '--allowed-tools', 'Skill');
    assert.ok(project.world.charges.at(-1).prompt.includes(SKILL.slice(SKILL.indexOf('# Orch'))));
  });

  await t.test('Codex installs it from the same files', async () => {
    // The sandbox turns plugins off, so that a session asks no remote marketplace.
    const plugin = (...args) => run('codex', '--enable', 'plugins', 'plugin', ...args);
    await plugin('marketplace', 'add', ROOT);
    const added = JSON.parse(await plugin('add', 'forks@agent-forks', '--json'));
    assert.equal(readFileSync(join(added.installedPath, 'skills/forks/SKILL.md'), 'utf8'), SKILL);
  });
});
