import { parse } from 'node:path';
import * as v from 'valibot';
import type { CampaignOutcome, Left } from '../../registry/campaign.ts';
import {
  ENDINGS,
  ForecastSchema,
  isGoodEnding,
  LeftSchema,
  RoundSummarySchema,
  readRounds,
  summaryOf,
} from '../../registry/campaign.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { flag, text, whole } from '../../registry/fields.ts';
import { spentUsd } from '../../registry/spend.ts';
import { upgradeRun } from '../../supervisor/upgrade.ts';
import { ForksError } from '../../system/errors.ts';
import { quoteForShell } from '../../system/shell-quote.ts';
import { defineCommand, EXIT, type Reply } from '../core/command.ts';
import { OpenRun, openRun } from '../core/open-run.ts';
import { resolvePath } from '../core/paths.ts';
import { inChosenRun } from '../core/run-flag.ts';
import { clipBytes, EXCERPT_BYTES } from '../core/size.ts';
import { gitFor } from '../input/select-branch.ts';
import { nextAfterCampaign } from '../results/next-campaign.ts';
import { nameForFile } from '../tasks/formats/names.ts';
import { detachCampaign, driveCampaign, wordsOf } from './driver.ts';
import type { Verbs } from './file.ts';
import { campaignFlags, readCampaignFile } from './file.ts';
import type { CampaignPlan } from './plan.ts';
import { planCampaign } from './plan.ts';
import { CampaignPreviewSchema, previewCampaign } from './preview.ts';
import { beginCall, startOfBranch } from './steps.ts';

export const CampaignReplySchema = v.object({
  /** Null with --detach. */
  ended: v.nullable(v.picklist(ENDINGS)),
  into: v.string(),
  rounds: v.array(RoundSummarySchema),
  /** What the latest list still has, those that need a person first. */
  left: v.array(LeftSchema),
  omitted: v.optional(v.number()),
  /** After a pilot: what the rest would cost. */
  forecast: v.optional(ForecastSchema),
  spent_usd: v.number(),
  /** What the list printed, if it failed or was empty from the start. */
  output: v.optional(v.string()),
  warnings: v.optional(v.array(v.string())),
  next: v.nullable(v.string()),
});

const OutputSchema = v.union([CampaignReplySchema, CampaignPreviewSchema]);
type Output = v.InferOutput<typeof OutputSchema>;

export function defineCampaign(verbs: Verbs) {
  return defineCommand({
    name: 'campaign',
    group: 'Launch',
    summary: 'List what is left, fork for each task and land the work, until nothing is left',
    effect: 'write',
    cleansUp: true,
    positionals: ['file'],
    input: {
      file: text(
        'Markdown: the prompt, below front matter with `base` and flags of init, fork and merge',
      ),
      pilot: v.optional(whole(1, 'Do only this many tasks, and forecast the rest')),
      detach: v.optional(flag('Go on in the background, unattended')),
      dry_run: v.optional(flag('Show the commands, the tasks and the estimate, and call no model')),
      ...campaignFlags(verbs),
    },
    output: OutputSchema,
    examples: [
      'campaign strict.md --pilot 5',
      'campaign strict.md',
      'campaign strict.md --onto main --detach',
    ],

    async run(input, caller) {
      const { file: given, detach, dry_run, run: runName, full, ...flags } = input;
      const file = resolvePath(given, caller.cwd);
      const word = nameForFile(parse(file).name);
      const plan = planCampaign(verbs, await readCampaignFile(file, given, verbs), flags, word);
      const cwd = checkoutTop(caller.cwd);
      if (cwd === null) {
        throw new ForksError(
          'not_a_repository',
          `A campaign needs git, and ${caller.cwd} is in no repository.`,
          'Run it in your checkout.',
        );
      }
      const chosen = { run: runName ?? word, full };
      const here = await openRun(chosen, caller);
      const opened = new OpenRun(here.run, chosen, { ...caller, cwd, stdin: null });
      return inChosenRun(chosen, async (): Promise<Reply<Output>> => {
        await startOfBranch(gitFor(opened), plan);
        await upgradeRun(opened.run, caller.env);
        opened.run.create();
        if (dry_run) {
          const call = beginCall(opened, plan);
          return { data: await call.worktree.during(() => previewCampaign(call, verbs)) };
        }

        if (detach) await detachCampaign(opened, plan, { file, flags });
        const outcome = detach ? null : await driveCampaign(opened, verbs, plan, { file, flags });
        // Without the flags, such as a budget or the sandbox, the rest would run on other terms.
        const rest = { file: given, flags: { ...flags, pilot: undefined } };
        const again = wordsOf(rest).map(quoteForShell).join(' ');
        const isGood = outcome === null || isGoodEnding(outcome.ended);
        return {
          data: replyOf(opened, plan, outcome, again),
          exitCode: isGood ? EXIT.done : EXIT.failed,
        };
      });
    },
  });
}

function replyOf(
  opened: OpenRun,
  { into }: CampaignPlan,
  outcome: CampaignOutcome | null,
  again: string,
) {
  const { run } = opened;
  const { left = [], warnings = [], forecast, output } = outcome ?? {};
  const urgentFirst = left
    .toSorted((a, b) => Number(a.set_aside === null) - Number(b.set_aside === null))
    .map((task) => ({ ...task, reason: reasonShown(opened, task) }));
  const rounds = readRounds(run).map((round) => summaryOf(run, round));
  const budget = opened.budget();
  budget.admits(output);
  const shown = budget.share({ rounds, warnings, left: urgentFirst });
  const next = outcome ? nextAfterCampaign(run, into, outcome, again) : 'wait --all';
  return {
    ended: outcome?.ended ?? null,
    into,
    rounds: shown.rounds,
    left: shown.left,
    omitted: left.length - shown.left.length || undefined,
    forecast,
    spent_usd: spentUsd(run),
    output,
    warnings: warnings.length > 0 ? shown.warnings : undefined,
    next: next && opened.next(next),
  };
}

/** The reason of a dropped task is our own advice. Any other may be an agent's words. */
function reasonShown(opened: OpenRun, { reason, set_aside }: Left): string | null {
  if (!reason) return reason;
  const text = opened.full ? reason : clipBytes(reason, EXCERPT_BYTES.medium);
  return (set_aside === 'dropped' && opened.hint(text)) || text;
}
