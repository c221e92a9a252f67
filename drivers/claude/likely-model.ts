import { BUILT_IN_PRICES, plainModelName } from '../../registry/prices.ts';
import type { Surroundings } from '../core/driver.ts';
import { MODEL_ALIASES } from './models.ts';
import { effectiveEnv, settingsLayers } from './settings.ts';

const DEFAULT_FAMILY = 'opus';

export function likelyModel(at: Surroundings, requested: string | null): string {
  const env = effectiveEnv(at);
  const chosen = settingsLayers(at).findLast((layer) => layer.model)?.model;
  const model = requested ?? (env.ANTHROPIC_MODEL || chosen || DEFAULT_FAMILY);
  const alias = plainModelName(model);
  if (!MODEL_ALIASES.includes(alias)) return model;
  const remapped = env[`ANTHROPIC_DEFAULT_${alias.toUpperCase()}_MODEL`];
  return remapped || (newestOf(alias) ?? newestOf(DEFAULT_FAMILY) ?? model);
}

/** The price table lists each family's newest model first. */
function newestOf(family: string): string | undefined {
  return [...BUILT_IN_PRICES.keys()].find((model) => model.includes(family));
}
