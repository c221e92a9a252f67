import type { Profile, Session } from '../../registry/session.ts';
import { isOlderClaude } from '../../registry/tokens.ts';
import { expectedModel } from '../bases/expected.ts';

/** Beyond this an agent soon compacts, which throws the files away. */
const USABLE_SHARE = 0.8;
/** About what an agent sends before any prompt: its instructions and tools. */
export const SYSTEM_TOKENS = 12_000;

/** The windows that the agents use, which for some models are smaller than the provider's. */
const CODEX_WINDOW = 258_400;
const SMALL_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;

/**
 * How many tokens of files a session has room for.
 * @param parent The session that they are added to. Null for a fresh one.
 * @param env It may choose the model, where the profile does not.
 */
export function roomForFiles(
  profile: Profile,
  parent: Session | null,
  env: NodeJS.ProcessEnv,
): number {
  const window = parent?.context_window ?? expectedWindow(profile, env);
  const used = parent ? parent.tokens + parent.tail_tokens : SYSTEM_TOKENS;
  return Math.max(0, Math.floor(window * USABLE_SHARE) - used);
}

/** Only a running agent tells its window. A model that is not known gets the largest. */
function expectedWindow(profile: Profile, env: NodeJS.ProcessEnv): number {
  if (profile.driver === 'codex') return CODEX_WINDOW;
  const model = expectedModel(profile, env) ?? '';
  if (/\[1m\]$/i.test(profile.model ?? model)) return LARGE_WINDOW;
  return isOlderClaude(model) ? SMALL_WINDOW : LARGE_WINDOW;
}
