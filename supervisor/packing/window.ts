import type { Profile, Session } from '../../registry/session.ts';
import { expectedWindow } from '../bases/expected.ts';

/** Beyond this an agent soon compacts, which throws the files away. */
const USABLE_SHARE = 0.8;
/** About what an agent sends before any prompt: its instructions and tools. */
export const SYSTEM_TOKENS = 12_000;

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
