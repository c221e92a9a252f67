import assert from 'node:assert/strict';
import { test } from 'node:test';
import { strictSchema } from '../../../drivers/codex/strict-schema.ts';
import { restoredAnswer } from '../../../drivers/core/restore-answer.ts';
import { objectionToSchema } from '../../../simulator/openai/strict-schema.ts';
import { compileSchema } from '../../../system/json-schema.ts';

const TEXT = { type: 'string' };
const NULLABLE = { type: ['string', 'null'] };
const object = (properties, required = []) => ({ type: 'object', properties, required });

/** Each has a schema, an answer to its strict form, and that answer restored. */
const CASES = {
  'a null that the schema allows stays': [
    object({ a: TEXT, b: NULLABLE }),
    { a: null, b: null },
    { b: null },
  ],
  'definitions, and a reference with a description': [
    {
      ...object({ items: { type: 'array', items: { $ref: '#/$defs/item', description: 'One' } } }),
      $defs: { item: object({ next: { $ref: '#/$defs/item' } }) },
    },
    { items: [{ next: { next: null } }] },
    { items: [{ next: {} }] },
  ],
  'alternatives with the same keys': [
    {
      type: 'array',
      items: {
        oneOf: [
          object({ kind: { const: 'a' }, note: TEXT }, ['kind']),
          object({ kind: { const: 'b' }, note: NULLABLE }, ['kind', 'note']),
        ],
      },
    },
    { answer: ['a', 'b'].map((kind) => ({ kind, note: null })) },
    [{ kind: 'a' }, { kind: 'b', note: null }],
  ],
  'annotations, and properties that are named like keywords': [
    object({ default: { ...TEXT, format: 'uri', default: '' }, not: { enum: [1, 2] } }),
    { default: 'x', not: null },
    { default: 'x' },
  ],
  'a top level that is no object': [{ enum: ['yes', 'no'] }, { answer: 'no' }, 'no'],
};

for (const [name, [schema, said, expected]] of Object.entries(CASES)) {
  test(`the strict form of a schema: ${name}`, async () => {
    const strict = strictSchema(schema);
    assert.notEqual(objectionToSchema(schema), null);
    assert.equal(objectionToSchema(strict), null);
    assert.deepEqual((await compileSchema(JSON.stringify(strict)))(said), []);
    assert.deepEqual(restoredAnswer(said, strict, schema), expected);
    assert.deepEqual((await compileSchema(JSON.stringify(schema)))(expected), []);
    assert.equal(JSON.stringify(strictSchema(strict)), JSON.stringify(strict));
  });
}

test('what has no strict form is refused, with its place', () => {
  const nested = (depth) => (depth === 0 ? TEXT : object({ a: nested(depth - 1) }));
  assert.doesNotThrow(() => strictSchema(nested(10)));
  for (const [schema, problem] of [
    [object({ a: {} }), /#\/properties\/a has no type/],
    [object({ a: true }), /#\/properties\/a has no single type/],
    [object({ a: { type: 'array' } }), /no "items"/],
    [object({ a: { type: 'object' } }), /keys are not all listed/],
    [object({ a: TEXT }, ['b']), /keys are not all listed/],
    [object({ a: TEXT, b: { $ref: '#/properties/a' } }), /not in "\$defs"/],
    [object({ a: { enum: [...Array(1001).keys()] } }), /enum values/],
    [nested(11), /10 objects deep/],
  ]) {
    assert.throws(() => strictSchema(schema), problem);
  }
});
