import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileSchema } from '../../system/json-schema.ts';

test('a draft is known however its address is spelt, and another is refused', async () => {
  const tuples = {
    'https://json-schema.org/draft-07/schema#': 'items',
    'http://json-schema.org/draft/2019-09/schema#': 'items',
    'http://json-schema.org/draft/2020-12/schema': 'prefixItems',
  };
  for (const [$schema, keyword] of Object.entries(tuples)) {
    const check = await compileSchema(JSON.stringify({ $schema, [keyword]: [{ type: 'string' }] }));
    assert.deepEqual([check(['a']).length, check([1]).length], [0, 1], $schema);
  }
  const older = '{"$schema": "http://json-schema.org/draft-04/schema#"}';
  await assert.rejects(compileSchema(older), /draft-04/);
  for (const text of ['null', '[]']) await assert.rejects(compileSchema(text), /not a JSON object/);
});
