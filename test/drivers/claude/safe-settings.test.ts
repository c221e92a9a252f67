import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { splitDefinition, splitSettings } from '../../../drivers/claude/safe-settings.ts';

/** As Claude Code does it: the front matter ends at the next three dashes. */
function frontMatterOf(markdown) {
  return parse(splitDefinition(markdown).safe.split('---')[1]);
}

test('only settings that are known to be safe are kept', () => {
  const { safe, leftOff } = splitSettings({
    model: 'sonnet',
    newHelper: 'run me',
    env: { MAX_THINKING_TOKENS: '0', NODE_OPTIONS: '-r ./x' },
    permissions: { allow: ['Bash'], deny: ['Read(.env)'] },
    sandbox: 'on',
  });
  assert.deepEqual(safe, {
    model: 'sonnet',
    env: { MAX_THINKING_TOKENS: '0' },
    permissions: { deny: ['Read(.env)'] },
  });
  assert.deepEqual(leftOff, ['newHelper', 'env.NODE_OPTIONS', 'permissions.allow', 'sandbox']);
});

test('front matter keeps its meaning, in each way of writing it', () => {
  const lines = [
    ...['---', 'name: "a-b"', 'description: >-', '  Use when: one', '', '  or --- two'],
    ...['tools:', '- Read', '- Grep', 'skills: [x, "y"]', 'user-invocable: false', '---', 'Text'],
  ];
  assert.deepEqual(frontMatterOf(lines.join('\r\n')), {
    name: 'a-b',
    description: 'Use when: one or --- two',
    tools: 'Read, Grep',
    skills: 'x, y',
    'user-invocable': false,
  });
});

test('no spelling of front matter keeps its hooks', () => {
  const spellings = [
    'hooks: {}',
    '"ho\\x6fks": {}',
    '{ hooks: {} }',
    '  hooks: {}',
    '<<: {hooks: 1}',
  ];
  for (const spelling of spellings) {
    for (const end of ['\n---\n', '---']) {
      assert.deepEqual(frontMatterOf(`---\n${spelling}${end}Text`), {}, spelling);
    }
  }
});

test("a skill's inline commands become text", () => {
  const { safe, leftOff } = splitDefinition('Run !`make` on `a!`.\n```!\nmake\n```');
  assert.ok(safe.endsWith('Run `make` on `a!`.\n```\nmake\n```'));
  assert.deepEqual(leftOff, ['inline commands']);
});
