import { BUILT_IN_PRICES, plainModelName } from '../../registry/prices.ts';
import { isOlderClaude } from '../../registry/tokens.ts';
import type { Surroundings } from '../core/driver.ts';
import { MODEL_ALIASES } from './models.ts';
import { effectiveEnv, settingsLayers } from './settings.ts';

const SMALL_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;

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

/** A model that is not known gets the largest. */
export function likelyWindow(at: Surroundings, requested: string | null): number {
  const model = likelyModel(at, requested);
  if (/\[1m\]$/i.test(requested ?? model)) return LARGE_WINDOW;
  return isOlderClaude(model) ? SMALL_WINDOW : LARGE_WINDOW;
}
