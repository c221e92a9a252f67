import { plainModelName } from '../../registry/prices.ts';
import { orNull } from '../../system/errors.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { settingsLayers } from './settings.ts';

const FAMILIES = ['fable', 'opus', 'sonnet', 'haiku'];
/** These may resolve to any model. */
const OPEN_CHOICES = ['default', 'best', 'opusplan'];

export const MODEL_ALIASES = [...FAMILIES, ...OPEN_CHOICES];

/** Whether the model that the agent runs is the one that was asked for. */
export function isSameModel(requested: string, actual: string, env: Env): boolean {
  const wanted = plainModelName(requested);
  const running = plainModelName(actual);
  if (wanted === running || OPEN_CHOICES.includes(wanted)) return true;
  if (!FAMILIES.includes(wanted)) return false;

  const remapped = env[`ANTHROPIC_DEFAULT_${wanted.toUpperCase()}_MODEL`];
  if (remapped && plainModelName(remapped) === running) return true;
  // A provider's own id may name no family, and then nothing speaks against it.
  return running.includes(wanted) || !FAMILIES.some((family) => running.includes(family));
}

/** A provider's id, such as a Bedrock profile's ARN, may stand for a model in `modelOverrides`. */
export function modelBehind(id: string, at: Surroundings): string {
  if (plainModelName(id).startsWith('claude-') || MODEL_ALIASES.includes(id)) return id;
  const layers = orNull(() => settingsLayers(at)) ?? [];
  const overrides = layers.flatMap((layer) => Object.entries(layer.modelOverrides ?? {}));
  return overrides.findLast(([, providerId]) => providerId === id)?.[0] ?? id;
}

/** For another maker's model, Claude Code counts at its default model's price. */
export function isPricedByAgent(model: string | null): boolean {
  if (model === null || MODEL_ALIASES.includes(plainModelName(model))) return true;
  return /^(claude-|arn:)/.test(plainModelName(model));
}

export function modelWarnings(at: Surroundings, model: string | null): string[] {
  const lists = settingsLayers(at).flatMap(({ availableModels: list }) => (list ? [list] : []));
  if (model === null || lists.length === 0) return [];

  const admitted = lists.flat();
  const wanted = plainModelName(model);
  const admits = (entry: string) =>
    wanted.includes(plainModelName(entry)) || (FAMILIES.includes(wanted) && entry.includes(wanted));
  if (OPEN_CHOICES.includes(wanted) || admitted.some(admits)) return [];
  return [
    `Claude Code's availableModels setting (${admitted.join(', ')}) does not admit the model ` +
      `"${model}". Its jobs will fail as model_refused.`,
  ];
}
