import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileSchema } from '../../system/json-schema.ts';

test("Pydantic's discriminator and x- keys are accepted, and the rest is still checked", async () => {
  const pet = (kind) => ({ properties: { kind: { const: kind, 'x-order': 1 } } });
  const schema = {
    $defs: { Cat: pet('cat'), Dog: pet('dog') },
    discriminator: { propertyName: 'kind', mapping: { cat: '#/$defs/Cat', dog: '#/$defs/Dog' } },
    oneOf: [{ $ref: '#/$defs/Cat' }, { $ref: '#/$defs/Dog' }],
    'x-acme.io/owner': 'me',
  };
  const check = await compileSchema(JSON.stringify(schema));
  assert.deepEqual(check({ kind: 'cat' }), []);
  assert.notDeepEqual(check({ kind: 'fish' }), []);
  await assert.rejects(compileSchema('{"requird": ["a"]}'), /requird/);
});
