import assert from 'node:assert/strict';
import { fromJsonSchema } from '@modelcontextprotocol/client';
import { replySchemas } from '../../scripts/generate/replies.ts';

const { $schema, $defs } = replySchemas();

/** Checks a reply with Ajv, which the MCP client brings along. */
export function assertMatchesSchema(name, reply) {
  const schema = fromJsonSchema({ $schema, $defs, $ref: `#/$defs/${name}` });
  assert.deepEqual(schema['~standard'].validate(reply).issues, undefined);
}
