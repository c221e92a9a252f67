import * as v from 'valibot';
import { EnsuredSchema } from '../../../../commands/launching/ensure.ts';
import { PreviewSchema } from '../../../../commands/launching/fork-preview.ts';
import { type LaunchedSchema, LaunchReplySchema } from '../../../../commands/launching/launch.ts';
import { TrainingPreviewSchema } from '../../../../commands/launching/train-preview.ts';
import { RedoPreviewSchema } from '../../../../commands/redo.ts';
import { type WaitReply, WaitReplySchema } from '../../../../commands/waiting/collect.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { joined, toned } from '../layout/spans.ts';
import { dollars, duration, UNKNOWN } from '../layout/units.ts';
import { addCampaign } from './campaign.ts';
import { addResult, countsText } from './jobs.ts';
import {
  addAttention,
  addFooter,
  addOmittedCount,
  addWarnings,
  defineView,
  MARKS,
  prose,
  type View,
} from './parts.ts';

export const waitView = defineView(WaitReplySchema, (page, reply) => {
  addResults(page, reply);
  addCampaign(page, reply.campaign);
  addFooter(page, reply);
});

export const launchView = defineView(LaunchReplySchema, (page, reply) => {
  if ('results' in reply) addResults(page, reply);
  else addLaunched(page, reply);
  addWarnings(page.gap(), reply.warnings);
  addFooter(page, { next: reply.next });
});

const previewView = defineView(PreviewSchema, (page, reply) => {
  const { tasks } = reply;
  page.say([toned('bold', 'Dry run.'), ` ${plural(tasks.length, 'task')} would start.`]);
  for (const { name, prompt, after, layer, own_files: files } of tasks) {
    page
      .gap()
      .say(
        [
          toned('bold', name),
          after && toned('dim', ` after ${after.join(', ')}`),
          layer && toned('dim', ` on ${layer}`),
          Boolean(files) && toned('dim', ` with ${plural(files ?? 0, 'file')}`),
        ],
        toned('dim', '○ '),
      );
    page.say(prompt.trimEnd(), '  ');
  }
  addOmittedCount(page, reply.omitted);
  page.gap();
  for (const { name, tasks: users, files, tokens, exists } of reply.layers ?? []) {
    const size = `${plural(files, 'file')}, about ${tokens.toLocaleString('en-US')} tokens`;
    const state = exists ? 'built already' : 'to be built';
    page.say([toned('bold', name), `: ${size}, for ${plural(users, 'task')}, ${state}`]);
  }
  addEstimate(page, reply);
  if (reply.base_usd_per_turn !== null) {
    page.say(
      `Each turn of each fork reads the base again, for ${dollars(reply.base_usd_per_turn)}.`,
    );
  }
  addWarnings(page.gap(), reply.warnings);
});

export const forkView: View = (page, body) => launchView(page, body) || previewView(page, body);

const redoPreviewView = defineView(RedoPreviewSchema, (page, reply) => {
  page.say([
    toned('bold', 'Dry run.'),
    ` ${plural(reply.tasks.length, 'fork')} would start again.`,
  ]);
  for (const { name, repeats, prompt } of reply.tasks) {
    page.gap().say([toned('bold', name), toned('dim', ` repeats ${repeats}`)], toned('dim', '○ '));
    page.say(prompt.trimEnd(), '  ');
  }
  addOmittedCount(page, reply.omitted);
  addWarnings(page.gap(), reply.warnings);
});

export const redoView: View = (page, body) => launchView(page, body) || redoPreviewView(page, body);

const ensuredView = defineView(v.object({ ensured: EnsuredSchema }), (page, { ensured }) => {
  page.say([toned('bold', `Chose to ${ensured.action}.`), ` ${ensured.reason}`]).gap();
});

const trainingPreviewView = defineView(TrainingPreviewSchema, (page, reply) => {
  const files = plural(reply.files.length + (reply.omitted ?? 0), 'file');
  const tokens = reply.tokens.toLocaleString('en-US');
  page.say([toned('bold', 'Dry run.'), ` It would send ${files}, and about ${tokens} tokens.`]);
  for (const path of reply.files) page.say(path, '  ');
  addOmittedCount(page, reply.omitted);
  addEstimate(page, reply);
  addWarnings(page.gap(), reply.warnings);
});

export const trainView: View = (page, body) => {
  ensuredView(page, body);
  return launchView(page, body) || trainingPreviewView(page, body);
};

function addEstimate(page: Page, reply: { estimate_usd: number | null; estimate_note: string }) {
  const { estimate_usd: estimate, estimate_note: note } = reply;
  page.gap().say(['Estimate: ', toned('bold', estimate === null ? UNKNOWN : dollars(estimate))]);
  page.say(toned('dim', note));
}

function addLaunched(page: Page, reply: v.InferOutput<typeof LaunchedSchema>): void {
  const { jobs, omitted, orphan_after_s: orphanAfterS } = reply;
  if (jobs.length === 0) {
    page.say('Nothing was launched.');
    return;
  }
  const lead = jobs.length === 1 || omitted ? 'Launched ' : `Launched ${jobs.length} jobs: `;
  page.say([lead, toned('bold', jobs.map(({ job }) => job).join(', '))], MARKS.good);

  const [subject, verb] = jobs.length === 1 ? ['It', 'is'] : ['They', 'are'];
  const rule =
    orphanAfterS === null
      ? `${subject} ${verb} unattended, and will go on whether or not you check in.`
      : `${subject} will be ended if nobody calls forks for ${duration(orphanAfterS)}. To walk ` +
        'away, leave `forks wait` running, or launch with `--unattended`.';
  page.say(prose(rule), '  ');
  addOmittedCount(page, omitted);
}

function addResults(page: Page, reply: WaitReply): void {
  const { results, running, queued, undelivered } = reply;
  for (const result of results) addResult(page, result);
  addAttention(page, reply.attention);
  page
    .gap()
    .say(
      joined([
        results.length === 0 ? 'No new results' : plural(results.length, 'result'),
        undelivered > 0 && `${undelivered} more to collect`,
        countsText({ running, queued }),
        [toned('bold', dollars(reply.spent_usd)), ' spent in this run'],
      ]),
    );
  page.say(prose(reply.hint));
}
