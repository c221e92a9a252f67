// A campaign's file and flags, checked, as what each verb is to be given.

import * as v from 'valibot';
import { NameSchema } from '../../registry/names.ts';
import { BASE_FLAGS, CLUSTER_FLAGS, RUN_FLAGS } from '../../registry/settings.ts';
import { digest } from '../../system/digest.ts';
import { FORK_INPUT } from '../launching/fork-tasks.ts';
import { MERGE_INPUT } from '../launching/merge-forks.ts';
import type { CampaignFile, Verbs } from './file.ts';
import { badCampaign } from './file.ts';

const DEFAULT_ROUNDS = 10;
const TRAINED_BASE = 'base';

const OwnKeysSchema = v.object({
  base: v.union(
    [NameSchema, v.record(v.string(), v.unknown())],
    'give the name of a base, or the flags of `train`',
  ),
  list: v.optional(v.string()),
  rounds: v.optional(v.number(), DEFAULT_ROUNDS),
  into: v.optional(v.string()),
  onto: v.optional(v.string()),
  message: v.optional(v.string()),
  pilot: v.optional(v.number()),
});

export type CampaignPlan = ReturnType<typeof planCampaign>;

/** @param word The file's name, which names the branch unless a key does. */
export function planCampaign(
  verbs: Verbs,
  { keys, prompt }: CampaignFile,
  flags: Record<string, unknown>,
  word: string,
) {
  const given: Record<string, unknown> = { ...keys, ...withValues(flags) };
  // A flag for one source of tasks overrides the file's other one.
  if (flags.tasks !== undefined) given.list = flags.list;
  if (flags.list !== undefined) given.tasks = flags.tasks;
  if (flags.no_check) given.check = undefined;
  const parsed = v.safeParse(OwnKeysSchema, given);
  if (!parsed.success) {
    throw badCampaign(
      'The campaign has no usable base.',
      'Give it the name of one, or the flags of `train`: base: { files: ["src/**"] }.',
    );
  }
  const own = parsed.output;
  if ((own.list === undefined) === (given.tasks === undefined)) {
    throw badCampaign(
      'A campaign needs either list or tasks.',
      'Give list a command that prints what is left, or tasks a file.',
    );
  }

  const pick = (names: string[]) =>
    withValues(Object.fromEntries(names.map((name) => [name, given[name]])));
  const base = typeof own.base === 'string' ? own.base : TRAINED_BASE;
  const into = own.into ?? word;
  const forking = {
    pool: !given.remote,
    ...pick(Object.keys(verbs.fork.input)),
    base,
    prompt,
    worktree: true,
  };
  const recipe =
    typeof own.base === 'string' ? null : { ...pick(Object.keys(BASE_FLAGS)), ...own.base };
  return {
    ...own,
    base,
    into,
    prompt,
    promptHash: digest(prompt, 16),
    runSettings: pick(Object.keys({ ...RUN_FLAGS, ...CLUSTER_FLAGS })),
    recipe,
    training: { ...recipe, ...pick(['trust_project', 'unattended']), base },
    forking: v.parse(v.object(FORK_INPUT), forking),
    merging: v.parse(v.object(MERGE_INPUT), {
      ...pick(['message', 'union', 'resolve', 'no_check', 'max_minutes']),
      into,
      squash: true,
      batch: true,
    }),
  };
}

function withValues(object: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
}
