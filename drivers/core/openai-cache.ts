import { SHORT_TTL_S } from '../../registry/prices.ts';

/** OpenAI keeps an entry for at least this long from GPT-5.6 on. */
const CURRENT_TTL_S = 1800;

export function openAiTtlS(model: string | null): number {
  return hasCurrentCache(model) ? CURRENT_TTL_S : SHORT_TTL_S;
}

/** A model whose name gives no version is taken for an old one: a base is then cold too early. */
function hasCurrentCache(model: string | null): boolean {
  const [, major = 0, minor = 0] = model?.match(/gpt-(\d+)(?:\.(\d+))?/) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 6);
}
