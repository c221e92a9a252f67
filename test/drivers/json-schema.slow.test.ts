// `--json-schema` on the real agents. The simulator refuses the schemas that the real APIs do.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { createProject } from '../support/project.ts';

const TEXT = { type: 'string' };
const LIST = { type: 'array', items: TEXT };
const OPTIONAL = { type: 'object', properties: { file: TEXT, note: TEXT }, required: ['file'] };
const TREE = { type: 'array', items: { anyOf: [TEXT, { $ref: '#' }] } };

const REPLIES = {
  claude: (input) => scripted({ tools: [{ name: 'StructuredOutput', input }] }),
  codex: (value) => scripted({ text: JSON.stringify(value) }),
};

/** Each has an agent, a schema, what the model says, and the output that the user should get. */
const FITTED = {
  'an optional field in an open object': [
    'codex',
    OPTIONAL,
    { file: 'a', note: null },
    { file: 'a' },
  ],
  'an array for Codex': ['codex', TREE, { answer: ['a', ['b']] }, ['a', ['b']]],
  'an array for Claude Code': ['claude', TREE, { answer: ['a', ['b']] }, ['a', ['b']]],
  'alternatives at the top': ['claude', { oneOf: [OPTIONAL, LIST] }, { answer: ['a'] }, ['a']],
  'a name that no parameter may have': [
    'claude',
    { type: 'object', properties: { 'file name': TEXT } },
    { answer: { 'file name': 'a' } },
    { 'file name': 'a' },
  ],
  'a schema that names draft 2020-12': [
    'claude',
    { $schema: 'https://json-schema.org/draft/2020-12/schema', ...OPTIONAL },
    { file: 'a' },
    { file: 'a' },
  ],
};

const REFUSED = {
  'a map': ['codex', { type: 'object', additionalProperties: TEXT }, /keys are not all listed/],
  'a condition': [
    'codex',
    { type: 'object', properties: { a: { ...TEXT, not: { const: '' } } } },
    /#\/properties\/a has "not"/,
  ],
  'a tuple': ['claude', { type: 'array', prefixItems: [TEXT] }, /prefixItems/],
  'a misspelt type': ['codex', { type: 'objcet' }, /cannot be used/],
};

test('a schema is made fit for its agent, or refused before any request', async (t) => {
  const project = await createProject(t);
  const path = join(project.root, 'schema.json');
  let bases = 0;
  const training = (driver, schema) => {
    writeFileSync(path, JSON.stringify(schema));
    return [
      'train',
      `base${++bases}`,
      '--driver',
      driver,
      '--json-schema',
      path,
      '--prompt',
      'Read.',
      '--wait',
    ];
  };

  for (const [name, [driver, schema, said, output]] of Object.entries(FITTED)) {
    await t.test(name, async () => {
      await project.ok(...training(driver, schema));
      // The base has its own copy.
      rmSync(path);
      const fork = `fork${bases}`;
      await project.ok('fork', `base${bases}`, fork, '--prompt', REPLIES[driver](said), '--wait');
      const job = project.record(`${fork}.1`, 'result');
      assert.deepEqual(
        [job.output, JSON.parse(job.answer), job.cache.verdict],
        [output, output, 'hit'],
      );
    });
  }

  await t.test('an answer is held to the schema as it was given', async () => {
    await project.ok(...training('codex', { oneOf: [TEXT, { ...TEXT, minLength: 2 }] }));
    project.world.script = ({ prompt }) => ({
      text: JSON.stringify({ answer: prompt.includes('cannot be used') ? 'a' : 'both' }),
    });
    await project.ok('fork', `base${bases}`, 'twice', '--prompt', 'Go.', '--wait');
    const [first, second] = [1, 2].map((number) => project.record(`twice.${number}`, 'result'));
    assert.deepEqual([first.reason, second.status, second.output], ['bad_output', 'ok', 'a']);
  });

  for (const [name, [driver, schema, problem]] of Object.entries(REFUSED)) {
    await t.test(`${name} is refused`, async () => {
      const requests = project.world.charges.length;
      const { message } = await project.refuses('bad_json_schema', training(driver, schema));
      assert.match(message, problem);
      assert.equal(project.world.charges.length, requests);
    });
  }
});
