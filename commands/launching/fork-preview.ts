import * as v from 'valibot';
import type { Base } from '../../registry/bases.ts';
import { priceOf, readPrices, roundUsd, writeRate } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { coldWriteUsd } from '../../supervisor/bases/economics.ts';
import { warmthOf } from '../../supervisor/bases/warmth.ts';
import type { OpenRun } from '../core/open-run.ts';
import { clipBytes, EXCERPT_BYTES } from '../core/size.ts';
import { roughTokens } from '../input/brief.ts';
import type { Selection } from './fork-selection.ts';
import { fitLaunch, SKIPPED_FIELDS, skipWarnings } from './launch.ts';

export const PreviewSchema = v.object({
  /** The tasks that would start, in the order of the queue. */
  tasks: v.array(
    v.object({
      name: v.string(),
      prompt: v.string(),
      after: v.optional(v.array(v.string())),
      truncated: v.optional(v.boolean()),
    }),
  ),
  ...SKIPPED_FIELDS,
  estimate_usd: v.nullable(v.number()),
  /** What the estimate covers, or why there is none. */
  estimate_note: v.string(),
  warnings: v.optional(v.array(v.string())),
});
export type Preview = v.InferOutput<typeof PreviewSchema>;

/** The reply of `--dry-run`. */
export function preview(
  opened: OpenRun,
  base: Base,
  { due, skipped }: Selection,
  { mayMissCache, warnings }: { mayMissCache: boolean; warnings: string[] },
): Preview {
  const whole = due.map(({ name, prompt, after }) => ({
    name,
    prompt,
    after: after.length > 0 ? after : undefined,
  }));
  const fits = opened.budget().admits([whole, skipped, warnings]);
  const cut = fits ? [] : ['The list is cut short here. Add --full to see all of it.'];
  const notices = [...cut, ...skipWarnings(skipped), ...warnings];
  const shown = fits ? whole : whole.map(shortened);
  const { entries: tasks, ...rest } = fitLaunch(opened, shown, skipped, notices);
  const prompts = due.map(({ prompt }) => prompt);
  return {
    tasks,
    ...rest,
    ...estimate(opened.run, base, prompts, mayMissCache),
  };
}

function shortened<Entry extends { prompt: string }>(entry: Entry) {
  const prompt = clipBytes(entry.prompt, EXCERPT_BYTES.medium);
  return { ...entry, prompt, truncated: prompt !== entry.prompt || undefined };
}

/** Nobody knows how long a task will take, so this prices only what is certain to be sent. */
function estimate(run: Run, base: Base, prompts: string[], mayMissCache: boolean) {
  const { head, profile } = base;
  const price = priceOf(readPrices(run), profile.model);
  if (prompts.length === 0) return { estimate_usd: 0, estimate_note: 'Nothing would start.' };
  if (!head) return { estimate_usd: null, estimate_note: `${base.name} is still being trained.` };
  if (!price) return { estimate_usd: null, estimate_note: 'The model has no known price.' };

  const readTokens = prompts.length * head.tokens;
  const writtenTokens = prompts.reduce(
    (sum, text) => sum + head.tail_tokens + roughTokens(text),
    0,
  );
  const forksUsd =
    (readTokens * price.cache_read + writtenTokens * writeRate(price, head.granted_ttl_s)) / 1e6;
  const isCold = mayMissCache || warmthOf(base, Date.now()) === 'cold';
  const revival = isCold ? ', and writing the base to the cache again' : '';
  return {
    estimate_usd: roundUsd(forksUsd + (isCold ? coldWriteUsd(head, price) : 0)),
    estimate_note: `A floor: the input of each fork's first request${revival}. Output, later turns and retries come on top, and are usually most of the cost.`,
  };
}
