// A campaign's file: Markdown with front matter, whose body is the prompt.

import * as v from 'valibot';
import { text, whole } from '../../registry/fields.ts';
import { NameSchema } from '../../registry/names.ts';
import { ForksError, messageOf } from '../../system/errors.ts';
import { fieldKey } from '../../system/field-key.ts';
import { isSlipOf } from '../../system/spelling.ts';
import { oneLine } from '../../system/text.ts';
import type { Command } from '../core/command.ts';
import type { TextKind } from '../input/text-source.ts';
import { readTextFile } from '../input/text-source.ts';
import { atLine, isBlank, isRecord } from '../tasks/formats/row.ts';
import { parseYaml } from '../tasks/formats/yaml.ts';
import { typedValue } from '../tasks/own-fields.ts';

const CAMPAIGN_FILE: TextKind = { noun: 'campaign', maxMegabytes: 1 };
const FRONT_MATTER = /^(\s*---[ \t]*\n.*?)(?<=\n)---[ \t]*(?:\n+|$)/s;

/** The verbs that a campaign is made of. The table hands them in, since no verb imports another. */
export type Verbs = Record<'init' | 'train' | 'fork' | 'merge', Command>;

/** The campaign decides these itself, or they make sense only for one call of a verb. */
const NOT_FOR_CAMPAIGNS = [
  ...['run', 'full', 'dry_run', 'wait', 'timeout_s', 'unset', 'adopt'],
  ...[
    'base',
    'name',
    'prompt',
    'brief',
    'redo',
    'worktree',
    'start',
    'after',
    'with_results',
    'attempts',
    'read_only',
  ],
  ...['names', 'all', 'squash', 'batch', 'apply', 'rebuild'],
];
const NOT_FOR_ITS_BASE = [
  'run',
  'full',
  'dry_run',
  'wait',
  'timeout_s',
  'base',
  'rebase',
  'retrain',
  'ensure',
  'trust_project',
];

const OWN_FLAGS = {
  list: v.optional(text('Command that prints what is left to do')),
  rounds: v.optional(whole(1, 'Most rounds (default: 10)')),
  into: v.optional(text("The branch to land on (default: the file's name)")),
  onto: v.optional(text('First rebuild the branch on this commit, such as main')),
};

/** The flags of `init`, `fork` and `merge`, and a campaign's own. */
export function campaignFlags({ init, fork, merge }: Verbs): v.ObjectEntries {
  return {
    ...without({ ...merge.input, ...fork.input, ...init.input }, NOT_FOR_CAMPAIGNS),
    ...OWN_FLAGS,
  };
}

/** Trust comes only from the command line, since the file may have come with the repository. */
export function frontMatterSchema(verbs: Verbs) {
  const training = v.strictObject(without(verbs.train.input, NOT_FOR_ITS_BASE));
  const base = v.pipe(
    v.union([NameSchema, training]),
    v.description('The name of a base, or the flags of `train`'),
  );
  return v.strictObject({
    ...without(campaignFlags(verbs), ['trust_project']),
    base: v.optional(base),
  });
}

export interface CampaignFile {
  keys: Record<string, unknown>;
  prompt: string;
}

export async function readCampaignFile(
  path: string,
  title: string,
  verbs: Verbs,
): Promise<CampaignFile> {
  const text = readTextFile(path, CAMPAIGN_FILE);
  const [head = '', yaml] = text.match(FRONT_MATTER) ?? [];
  const [matter] =
    yaml === undefined ? [] : await parseYaml({ title, text: yaml }).catch(asCampaignError);
  if (!isRecord(matter)) {
    throw badCampaign(
      `${title} has no front matter.`,
      'Begin it with keys such as base and list, between two lines of ---.',
    );
  }
  const prompt = text.slice(head.length).trim();
  if (prompt === '')
    throw badCampaign(`${title} has no prompt.`, 'Write it below the front matter.');

  const lineOf = (label: string) => {
    const index = head
      .split('\n')
      .findIndex((line) => line.split(/[^\w-]+/).includes(label) && line.includes(':'));
    return atLine(title, Math.max(index, 0) + 1);
  };
  const { entries } = frontMatterSchema(verbs);
  const { base, ...others } = matter;
  const training =
    isRecord(base) && typedKeys(base, without(verbs.train.input, NOT_FOR_ITS_BASE), lineOf);
  return { keys: { ...typedKeys(others, entries, lineOf), base: training || base }, prompt };
}

/** YAML gives every value as text. */
function typedKeys(
  given: Record<string, unknown>,
  entries: v.ObjectEntries,
  lineOf: (label: string) => string,
) {
  const names = new Map(Object.keys(entries).map((name) => [fieldKey(name), name]));
  const keys: Record<string, unknown> = {};
  for (const [label, value] of Object.entries(given)) {
    const name = names.get(fieldKey(label));
    const schema = name && entries[name];
    if (!name || !schema) {
      const meant = [...names].find(([key]) => isSlipOf(fieldKey(label), key))?.[1];
      const hint = meant
        ? `Did you mean "${meant}"?`
        : '`forks campaign --help` lists the keys, as flags. Only the command line can give --pilot, --detach, --dry-run, --run and --trust-project.';
      throw badCampaign(`${lineOf(label)}: A campaign has no key "${oneLine(label, 80)}".`, hint);
    }
    if (isBlank(value)) continue;
    const { type } = v.parse(v.object({ wrapped: v.object({ type: v.string() }) }), schema).wrapped;
    const parsed = v.safeParse(schema, typedValue({ name, type }, value), { abortEarly: true });
    if (!parsed.success) {
      const [{ received, message }] = parsed.issues;
      throw badCampaign(
        `${lineOf(label)}: "${label}" cannot be ${oneLine(received, 80)}: ${message}.`,
        'Correct the value. Put text that starts with { or * in quotes.',
      );
    }
    keys[name] = parsed.output;
  }
  return keys;
}

export function badCampaign(message: string, hint: string): ForksError {
  return new ForksError('bad_campaign', message, hint);
}

function asCampaignError(error: unknown): never {
  throw badCampaign(messageOf(error), 'Correct the front matter.');
}

function without(entries: v.ObjectEntries, names: string[]): v.ObjectEntries {
  return Object.fromEntries(Object.entries(entries).filter(([name]) => !names.includes(name)));
}
