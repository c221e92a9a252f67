import * as v from 'valibot';
import { driverNamed } from '../../drivers/catalog.ts';
import {
  costOf,
  LONG_TTL_S,
  priceOf,
  ratesOf,
  readPrices,
  roundUsd,
  SHORT_TTL_S,
} from '../../registry/prices.ts';
import { NO_USAGE } from '../../registry/progress.ts';
import { roughTokens } from '../../registry/tokens.ts';
import { expectedModel, expectedServiceTier } from '../../supervisor/bases/expected.ts';
import { SYSTEM_TOKENS } from '../../supervisor/packing/window.ts';
import type { Training } from '../../supervisor/plan/training.ts';
import type { OpenRun } from '../core/open-run.ts';
import { countOmitted } from '../core/size.ts';

export const TrainingPreviewSchema = v.object({
  /** The files that would be put in whole. */
  files: v.array(v.string()),
  /** How many of them did not fit in the reply. `--full` shows them. */
  omitted: v.optional(v.number()),
  /** About how much the files and the brief take. */
  tokens: v.number(),
  estimate_usd: v.nullable(v.number()),
  /** What the estimate covers, or why there is none. */
  estimate_note: v.string(),
  warnings: v.optional(v.array(v.string())),
});
export type TrainingPreview = v.InferOutput<typeof TrainingPreviewSchema>;

/**
 * The reply of `--dry-run`.
 * @param training Null if there is nothing to do.
 */
export function trainingPreview(
  opened: OpenRun,
  training: Training | null,
  warnings: string[],
): TrainingPreview {
  const files = training?.packed ?? [];
  const shown = opened.budget().share({ warnings, files });
  const texts = Object.entries(training?.files ?? {}).filter(([name]) => name.endsWith('.md'));
  const model = training && expectedModel(training.profile, opened.env);
  const tokens = roughTokens([training?.brief, ...texts.map(([, text]) => text)].join(''), model);
  return {
    files: shown.files,
    omitted: countOmitted({ files }, shown),
    tokens,
    ...(training
      ? estimate(opened, training, model, tokens)
      : { estimate_usd: 0, estimate_note: 'Nothing would start.' }),
    warnings: warnings.length > 0 ? shown.warnings : undefined,
  };
}

function estimate(
  { run, env }: OpenRun,
  training: Training,
  model: string | null,
  newTokens: number,
) {
  const { profile, lineage, source, readsParent } = training;
  const { cacheTtlS } = driverNamed(profile.driver).models;
  const parent = lineage ? lineage.parent : source?.head;
  const earlier = parent ? parent.tokens + parent.tail_tokens : SYSTEM_TOKENS;
  const rates = ratesOf(priceOf(readPrices(run), model), {
    promptTokens: earlier + newTokens,
    serviceTier: expectedServiceTier(profile, env),
  });
  if (!rates) return { estimate_usd: null, estimate_note: 'The model has no known price.' };

  const read = parent && readsParent ? parent.tokens : 0;
  const written = earlier - read + newTokens;
  const usage = { ...NO_USAGE, cache_read_tokens: read, cache_write_tokens: written };
  const ttlS = cacheTtlS ?? (profile.ttl_s <= SHORT_TTL_S ? SHORT_TTL_S : LONG_TTL_S);
  return {
    estimate_usd: roundUsd(costOf(usage, rates, ttlS)),
    estimate_note: `The input of one request to ${model}. Whatever the brief has the model read comes on top.`,
  };
}
