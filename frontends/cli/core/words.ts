import type { Field } from '../../../commands/core/fields.ts';

export interface FlagWord {
  /** As it was typed, up to any `=`. */
  label: string;
  /** Undefined if there is no such flag. */
  field: Field | undefined;
  value: string | undefined;
  /** The one or two arguments that it took. */
  args: string[];
}

/** The word in the place of a command. The flags that every command takes may come before it. */
export function verbOf(args: string[]): string | undefined {
  const takesValue = (arg: string | undefined) => arg === '--run' || arg === '--format';
  return args.find((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
}

/** Tells flags and their values from the other words. A value may look like a flag itself. */
export function sortWords(args: string[], known: Field[]): { flags: FlagWord[]; words: string[] } {
  const flags: FlagWord[] = [];
  const words: string[] = [];
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === '--') return { flags, words: [...words, ...rest] };
    if (!arg.startsWith('-') || arg === '-') {
      words.push(arg);
      continue;
    }
    const [, label = arg, attached] = arg.match(/^([^=]+)=(.*)$/s) ?? [];
    const field = known.find((candidate) => isSpelling(label, candidate));
    const following =
      attached === undefined && takes(field, label, rest[0]) ? rest.splice(0, 1) : [];
    flags.push({ label, field, value: attached ?? following[0], args: [arg, ...following] });
  }
  return { flags, words };
}

export function isBooleanWord(word: string | undefined): boolean {
  return word === 'true' || word === 'false';
}

function isSpelling(typed: string, { label, type }: Field): boolean {
  if (typed === '-h') return label === '--help';
  return typed === label || (type === 'boolean' && typed === `--no-${label.slice(2)}`);
}

function takes(field: Field | undefined, typed: string, next: string | undefined): boolean {
  if (field?.label !== typed) return false;
  return field.type !== 'boolean' || isBooleanWord(next);
}
