// `train --ensure`: the cheapest way to a base that is up to date and made by the given recipe.

import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import type { Base } from '../../registry/bases.ts';
import { flagName } from '../../registry/fields.ts';
import { nameKey } from '../../registry/names.ts';
import { readSettings } from '../../registry/settings.ts';
import { rebaseTraining, savedBrief, type Training } from '../../supervisor/plan/training.ts';
import type { OpenRun } from '../core/open-run.ts';
import { baseFlagsOf } from '../input/base-settings.ts';
import { readBriefIfGiven } from '../input/brief.ts';
import { chooseTraining, type RecipeInput } from './choose-training.ts';

export const EnsuredSchema = v.object({
  action: v.picklist(['train', 'keep', 'rebase', 'retrain']),
  reason: v.string(),
});
export type Ensured = v.InferOutput<typeof EnsuredSchema>;

/** @returns A null training if the base is kept as it is. */
export async function ensureBase(
  opened: OpenRun,
  given: RecipeInput,
  base: Base | null,
): Promise<{ ensured: Ensured; training: Training | null }> {
  // Standard input can be read only once.
  const prompt = (await readBriefIfGiven(given, opened.context)) ?? undefined;
  const input = { ...given, brief: undefined, prompt };
  const afresh = async (ensured: Ensured) => ({
    ensured,
    training: await chooseTraining(opened, input, base),
  });
  if (!base?.head) return afresh({ action: 'train', reason: 'It has not been trained.' });
  if (base.expired) return afresh({ action: 'retrain', reason: 'It had been expired.' });
  const changed = await changedInRecipe(opened, input, base);
  if (changed.length > 0) {
    return afresh({ action: 'retrain', reason: `Its recipe has changed: ${changed.join(', ')}.` });
  }

  const { chooseUpdate, planRebase } = await import('../../supervisor/packing/rebase.ts');
  const plan = await planRebase(opened, base, readSettings(opened.run, input).disallowed_tools);
  const ensured = chooseUpdate(opened, base, plan);
  if (ensured.action === 'retrain') return afresh(ensured);
  const training = ensured.action === 'rebase' && plan ? rebaseTraining(base, plan, '') : null;
  return { ensured, training };
}

/** What is given otherwise than it was saved. What is not given stays as saved. */
async function changedInRecipe(opened: OpenRun, input: RecipeInput, base: Base): Promise<string[]> {
  const { run, context } = opened;
  const { provenance, profile } = base;
  const { rootedGlobs } = await import('../../supervisor/packing/project-files.ts');
  const { prompt, files, from, from_session, pin } = input;
  const wanted = {
    ...baseFlagsOf(input, context),
    brief: prompt,
    files: files && rootedGlobs(files, context.cwd, profile.cwd),
    from: from && nameKey(from),
    from_session,
    pin,
  };
  const saved = new Map<string, unknown>(
    Object.entries({
      driver: profile.driver,
      ...provenance.flags,
      brief: savedBrief(run, base),
      files: provenance.files,
      from: nameKey(base.provenance.source ?? ''),
      // `current` and `last` never equal this: such a session may have gone on.
      from_session: provenance.session,
      pin: provenance.pin ?? false,
    }),
  );
  return Object.entries(wanted)
    .filter(([field, value]) => value !== undefined && !isDeepStrictEqual(value, saved.get(field)))
    .map(([field]) => (field === 'brief' ? 'the brief' : flagName(field)));
}
