import * as v from 'valibot';
import type { Base } from '../../registry/bases.ts';
import { type Price, priceOf, ratesOf, readPrices, roundUsd } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { roughTokens } from '../../registry/tokens.ts';
import { cacheRates, coldWriteUsd } from '../../supervisor/bases/economics.ts';
import { expectedServiceTier } from '../../supervisor/bases/expected.ts';
import { warmthOf } from '../../supervisor/bases/warmth.ts';
import { tokensOf } from '../../supervisor/packing/pack.ts';
import { type ContextPlan, contextTokens, NO_CONTEXT } from '../../supervisor/plan/layers.ts';
import { plural } from '../../system/text.ts';
import type { OpenRun } from '../core/open-run.ts';
import { clipBytes, EXCERPT_BYTES } from '../core/size.ts';
import type { DueTask, Selection } from './fork-selection.ts';
import { fitLaunch, SKIPPED_FIELDS, skipWarnings } from './launch.ts';
import { likeCosts } from './like-tasks.ts';

const MAX_LAYERS_SHOWN = 10;

export const PreviewSchema = v.object({
  /** The tasks that would start, in the order of the queue. */
  tasks: v.array(
    v.object({
      name: v.string(),
      prompt: v.string(),
      after: v.optional(v.array(v.string())),
      /** Under `--context`: the layer that it shares, and how many files go in with its brief. */
      layer: v.optional(v.string()),
      own_files: v.optional(v.number()),
      truncated: v.optional(v.boolean()),
    }),
  ),
  ...SKIPPED_FIELDS,
  /** The layers that `--context` would use, largest first. */
  layers: v.optional(
    v.array(
      v.object({
        name: v.string(),
        tasks: v.number(),
        files: v.number(),
        tokens: v.number(),
        exists: v.boolean(),
      }),
    ),
  ),
  /** What one fork pays on every turn to read the base again. */
  base_usd_per_turn: v.nullable(v.number()),
  estimate_usd: v.nullable(v.number()),
  /** What the estimate covers, or why there is none. */
  estimate_note: v.string(),
  warnings: v.optional(v.array(v.string())),
});
export type Preview = v.InferOutput<typeof PreviewSchema>;

interface Findings {
  mayMissCache: boolean;
  warnings: string[];
  context?: ContextPlan;
}

/** The reply of `--dry-run`. */
export function preview(
  opened: OpenRun,
  base: Base,
  { due, skipped }: Selection,
  { mayMissCache, warnings, context = NO_CONTEXT }: Findings,
): Preview {
  const whole = due.map(({ name, prompt, after }) => ({
    name,
    prompt,
    after: after.length > 0 ? after : undefined,
    layer: context.tasks.get(name)?.layer?.name,
    own_files: context.tasks.get(name)?.own.length,
  }));
  const fits = opened.budget().admits([whole, skipped, warnings]);
  const cut = fits ? [] : ['The list is cut short here. Add --full to see all of it.'];
  const notices = [...cut, ...skipWarnings(skipped), ...warnings];
  const shown = fits ? whole : whole.map(shortened);
  const { entries: tasks, ...rest } = fitLaunch(opened, shown, skipped, notices);
  const price = priceOf(readPrices(opened.run), base.profile.model);
  const serviceTier = expectedServiceTier(base.profile, opened.env);
  const baseTokens = base.head?.tokens ?? 0;
  const rates = base.head && ratesOf(price, { promptTokens: baseTokens, serviceTier });
  return {
    tasks,
    ...rest,
    layers: context.layers.length > 0 ? largestLayers(context) : undefined,
    base_usd_per_turn: rates && roundUsd((baseTokens * rates.cache_read) / 1e6),
    ...estimate(opened.run, base, { price, serviceTier }, due, { mayMissCache, context }),
  };
}

function shortened<Entry extends { prompt: string }>(entry: Entry) {
  const prompt = clipBytes(entry.prompt, EXCERPT_BYTES.medium);
  return { ...entry, prompt, truncated: prompt !== entry.prompt || undefined };
}

function largestLayers({ layers }: ContextPlan): Preview['layers'] {
  return layers
    .map(({ name, tasks, files, exists }) => ({
      name,
      tasks: tasks.length,
      files: files.length,
      tokens: tokensOf(files),
      exists,
    }))
    .sort((a, b) => b.tokens - a.tokens)
    .slice(0, MAX_LAYERS_SHOWN);
}

/** A task costs what its likes have. Without any, only what is certain to be sent is priced. */
function estimate(
  run: Run,
  base: Base,
  { price, serviceTier }: { price: Price | null; serviceTier: string | undefined },
  due: DueTask[],
  { mayMissCache, context }: Required<Omit<Findings, 'warnings'>>,
) {
  const { head } = base;
  if (due.length === 0) return { estimate_usd: 0, estimate_note: 'Nothing would start.' };
  if (!head) return { estimate_usd: null, estimate_note: `${base.name} is still being trained.` };
  const revivalUsd = coldWriteUsd(head, price, serviceTier);
  if (revivalUsd === null)
    return { estimate_usd: null, estimate_note: 'The model has no known price.' };

  const ratesFor = (promptTokens: number) =>
    cacheRates(base, ratesOf(price, { promptTokens, serviceTier }));
  const { costs, sampleCount } = likeCosts(run, base.name, due);
  const forks = due.map(({ name, prompt }, index) => {
    const { shared, own } = contextTokens(context, name);
    const cached = head.tokens + shared;
    const written = head.tail_tokens + own + roughTokens(prompt, base.profile.model);
    const { read, taskWrite } = ratesFor(cached + written);
    return Math.max(cached * read + written * taskWrite, (costs[index] ?? 0) * 1e6);
  });
  const layers = context.layers
    .filter(({ exists }) => !exists)
    .map(({ files }) => {
      const { read, baseWrite } = ratesFor(head.tokens + tokensOf(files));
      return head.tokens * read + tokensOf(files) * baseWrite;
    });
  const inputUsd = [...forks, ...layers].reduce((sum, cost) => sum + cost, 0) / 1e6;
  const isCold = mayMissCache || warmthOf(base, Date.now()) === 'cold';
  const building = layers.length > 0 ? `, building ${plural(layers.length, 'layer')}` : '';
  const revival = isCold ? ', and writing the base to the cache again' : '';
  const unlike = costs.filter((usd) => usd === null).length;
  const rest =
    unlike > 0
      ? ` For ${plural(unlike, 'task')} unlike those, only the first request is counted.`
      : '';
  return {
    estimate_usd: roundUsd(inputUsd + (isCold ? revivalUsd : 0)),
    estimate_note:
      sampleCount > 0
        ? `From the cost of ${plural(sampleCount, 'finished task')} like these${building}${revival}.${rest}`
        : `A floor: the input of each fork's first request${building}${revival}. Output, later turns and retries come on top, and are usually most of the cost.`,
  };
}
