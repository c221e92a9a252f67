import * as v from 'valibot';
import { flagName } from '../../registry/fields.ts';
import { DEFAULT_SETTINGS } from '../../registry/settings.ts';
import { COMMON_INPUT, type Command } from './command.ts';

/** One input of a command, as a front end or a reference page needs to know it. */
export interface Field {
  key: string;
  /** `--max-minutes`, or `BASE` for a positional. */
  label: string;
  type: 'string' | 'number' | 'boolean' | 'list';
  description: string;
  choices: string[] | null;
  default: string | number | null;
  isRequired: boolean;
  isPositional: boolean;
  isCommon: boolean;
}

const ChoicesSchema = v.object({ options: v.array(v.string()) });
const SchemaSchema = v.custom<v.GenericSchema>((value) =>
  v.is(v.object({ kind: v.literal('schema') }), value),
);
const DEFAULTS = new Map(Object.entries(DEFAULT_SETTINGS));

export function fieldsOf({ input, positionals = [] }: Command): Field[] {
  return Object.entries(input).map(([key, entry]) => {
    const schema = inner(entry, 'wrapped') ?? entry;
    const item = inner(schema, 'item') ?? schema;
    const description = v.getDescription(schema) ?? '';
    const preset = description.includes('(default:') ? null : DEFAULTS.get(key);
    const isPositional = positionals.includes(key);
    return {
      key,
      label: isPositional ? key.toUpperCase() : flagName(key),
      type: typeOf(schema),
      description,
      choices: v.is(ChoicesSchema, item) ? item.options : null,
      default: typeof preset === 'string' || typeof preset === 'number' ? preset : null,
      isRequired: schema === entry,
      isPositional,
      isCommon: key in COMMON_INPUT,
    };
  });
}

/** Such as `fork BASE [NAME]`. */
export function synopsisOf(command: Command): string {
  const words = fieldsOf(command)
    .filter(({ isPositional }) => isPositional)
    .map(({ label, type, isRequired }) => {
      const word = type === 'list' ? `${label.replace(/S$/, '')}...` : label;
      return isRequired ? word : `[${word}]`;
    });
  return [command.name, ...words].join(' ');
}

function inner(schema: v.GenericSchema, property: 'wrapped' | 'item'): v.GenericSchema | null {
  const value: unknown = Reflect.get(schema, property);
  return v.is(SchemaSchema, value) ? value : null;
}

function typeOf({ type }: v.GenericSchema): Field['type'] {
  if (type === 'array') return 'list';
  return type === 'number' || type === 'boolean' ? type : 'string';
}
