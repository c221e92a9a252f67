// Claude Code sends `--json-schema` as the input schema of a tool.
import { messageOf } from '../../system/errors.ts';
import { compileSchema } from '../../system/json-schema.ts';
import { isPlainObject, membersOf, type SchemaNode, wrapped } from '../core/schema.ts';

const PARAMETER_NAME = /^[\w.-]{1,64}$/;

/** Claude Code reads a schema as draft 7 and refuses another `$schema`. The API reads it as 2020-12. */
const DRAFTS = ['draft-07', '2020-12'];

export async function toolSchema({ $schema, ...schema }: SchemaNode): Promise<SchemaNode> {
  for (const draft of DRAFTS) {
    await compileSchema(JSON.stringify({ $schema: draft, ...schema })).catch((error: unknown) => {
      throw new Error(`it must also be valid in ${draft}: ${messageOf(error)}`);
    });
  }
  const hasPlainNames = membersOf(schema.properties).every(([name]) => PARAMETER_NAME.test(name));
  return isPlainObject(schema) && hasPlainNames ? schema : wrapped(schema);
}
