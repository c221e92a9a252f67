// `campaign --dry-run`. It runs the setup, the list and the check, and calls no model.

import * as v from 'valibot';
import { readBase } from '../../registry/bases.ts';
import { readRounds } from '../../registry/campaign.ts';
import { readSettings } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';
import { clipBytes, EXCERPT_BYTES } from '../core/size.ts';
import { gitFor } from '../input/select-branch.ts';
import type { Verbs } from './file.ts';
import { assertSoundTip, listAt } from './listing.ts';
import { branchPosition, type CampaignCall, decideNow, forkAtTip } from './steps.ts';
import { newTries } from './tries.ts';

export const CampaignPreviewSchema = v.object({
  dry_run: v.literal(true),
  into: v.string(),
  /** What would run on your machine. */
  commands: v.record(v.string(), v.string()),
  /** Those of the next round. */
  tasks: v.array(v.object({ name: v.string(), rows: v.number(), prompt: v.string() })),
  omitted: v.optional(v.number()),
  estimate_usd: v.nullable(v.number()),
  estimate_note: v.string(),
  /** What the list printed, if it has no rows. */
  output: v.optional(v.string()),
  warnings: v.optional(v.array(v.string())),
});

const EstimateSchema = v.object({
  estimate_usd: v.nullable(v.number()),
  estimate_note: v.optional(v.string(), ''),
});

export async function previewCampaign(
  call: CampaignCall,
  verbs: Verbs,
): Promise<v.InferOutput<typeof CampaignPreviewSchema>> {
  const { opened, plan } = call;
  const { run, context } = opened;
  const { commit, needsRebuild } = await branchPosition(gitFor(opened), plan);
  const { tasks, output, warnings } = await listAt(call, commit);
  if (tasks === null) throw new ForksError('list_failed', output, 'Mend the list, and try again.');
  const { decision, standingOf } = decideNow(run, plan, readRounds(run), tasks);
  const tries = decision.ended ? [] : newTries(run, decision.due, standingOf);
  if (needsRebuild)
    warnings.push(`This is ${plan.into} as it is. A real call first rebuilds it on ${plan.onto}.`);
  if (tries.length > 0) await assertSoundTip(call, commit);

  const estimate = async () => {
    if (tries.length === 0) return { estimate_usd: 0, estimate_note: 'Nothing would start.' };
    if (plan.recipe === null || readBase(run, plan.base)?.head) {
      return v.parse(
        EstimateSchema,
        (await forkAtTip(call, { tries, commit, isDryRun: true })).data,
      );
    }
    const { data } = await verbs.train.execute(
      { ...plan.training, dry_run: true, run: run.dir },
      context,
    );
    return {
      ...v.parse(EstimateSchema, data),
      estimate_note: 'The training alone. --pilot measures what the tasks cost.',
    };
  };
  const { setup, check, on_done } = readSettings(run, plan.forking);
  const commands = Object.entries({ setup, list: plan.list, check, on_done }).flatMap(
    ([name, command]) => (command === undefined ? [] : [[name, command] as const]),
  );
  const bytes = opened.full ? Number.POSITIVE_INFINITY : EXCERPT_BYTES.medium;
  const shown = opened.budget().share({
    warnings,
    tasks: tries.map(({ name, rows, prompt }) => ({
      name,
      rows,
      prompt: clipBytes(prompt, bytes),
    })),
  });
  return {
    dry_run: true,
    into: plan.into,
    commands: Object.fromEntries(commands),
    tasks: shown.tasks,
    omitted: tries.length - shown.tasks.length || undefined,
    ...(await estimate()),
    output: (tasks.length === 0 && output) || undefined,
    warnings: warnings.length > 0 ? shown.warnings : undefined,
  };
}
