import type { AnySchemaObject } from 'ajv';

const MAX_PROBLEMS = 10;
const OPTIONS = {
  allErrors: true,
  // A misspelt keyword is refused, since it would let every answer pass.
  strict: false,
  strictSchema: true,
  allowMatchingProperties: true,
  validateFormats: false,
  logger: false,
} as const;

/** Returns a function that lists how a value fails the schema. Throws if the schema is bad. */
export async function compileSchema(text: string): Promise<(value: unknown) => string[]> {
  const schema: AnySchemaObject = JSON.parse(text);
  if (schema.$async) throw new Error('"$async" is not JSON Schema');
  const validate = new (await dialectOf(String(schema.$schema)))(OPTIONS).compile(schema);
  return (value) => {
    const errors = validate(value) ? [] : (validate.errors ?? []);
    return errors
      .slice(0, MAX_PROBLEMS)
      .map(
        ({ instancePath, message, params }) =>
          `${instancePath || 'the answer'} ${message} ${JSON.stringify(params)}`,
      );
  };
}

async function dialectOf(url: string) {
  if (url.includes('draft-0')) return (await import('ajv')).Ajv;
  if (url.includes('2019')) return (await import('ajv/dist/2019.js')).Ajv2019;
  return (await import('ajv/dist/2020.js')).Ajv2020;
}
