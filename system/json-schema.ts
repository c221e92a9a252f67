import type { AnySchemaObject } from 'ajv';

const MAX_PROBLEMS = 10;
const OPTIONS = {
  allErrors: true,
  // A misspelt keyword is refused, since it would let every answer pass.
  strict: false,
  strictSchema: 'log',
  allowMatchingProperties: true,
  validateFormats: false,
  logger: { log() {}, warn: refuseUnlessAnnotation, error() {} },
} as const;
/** Extensions, and OpenAPI's keywords that constrain nothing: the `oneOf` beside a discriminator does. */
const ANNOTATION = /unknown keyword: "(x-.*|discriminator|example|externalDocs|xml)"$/is;

/** Ajv's `addKeyword` takes no pattern, so its strict mode reports here. */
function refuseUnlessAnnotation(message: unknown): void {
  const text = String(message);
  if (text.startsWith('strict mode') && !ANNOTATION.test(text)) throw new Error(text);
}

/** Returns a function that lists how a value fails the schema. Throws if the schema is bad. */
export async function compileSchema(text: string): Promise<(value: unknown) => string[]> {
  const parsed: unknown = JSON.parse(text);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error('it is not a JSON object');
  }
  const { $schema: draft, ...schema }: AnySchemaObject = parsed;
  if (schema.$async) throw new Error('"$async" is not JSON Schema');
  const validate = new (await dialectOf(draft))(OPTIONS).compile(schema);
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

/** Ajv knows one spelling of each draft's address, and people write several. */
async function dialectOf(url = '2020-12') {
  if (/draft-0[67]/.test(url)) return (await import('ajv')).Ajv;
  if (/2019-09/.test(url)) return (await import('ajv/dist/2019.js')).Ajv2019;
  if (/2020-12|\.org\/schema#?$/.test(url)) return (await import('ajv/dist/2020.js')).Ajv2020;
  throw new Error(`"$schema" names ${url}, which is not supported`);
}
