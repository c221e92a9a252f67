import type { Identity } from './platform.ts';
import { isPidInUse, isSameProcess, type Platform } from './platform.ts';

const MAX_REMEMBERED = 1000;

/**
 * Answers the question that every tick asks without starting a program for it each time. An exit
 * shows at once. A zombie or a reused pid may pass for alive until the trust runs out, which only
 * makes its watchers wait. Signals never rely on this: `Platform.signal` looks for itself.
 */
export function livenessCheck(
  platform: Pick<Platform, 'inspect' | 'trustAliveMs'>,
  now = () => performance.now(),
): (identity: Identity) => boolean {
  const look = (identity: Identity) => isSameProcess(identity, platform.inspect(identity.pid));
  if (platform.trustAliveMs === 0) return look;

  const answers = new Map<string, { isAlive: boolean; at: number }>();
  return (identity) => {
    if (!isPidInUse(identity.pid)) return false;
    const key = `${identity.pid} ${identity.started}`;
    const last = answers.get(key);
    if (last && (!last.isAlive || now() - last.at < platform.trustAliveMs)) return last.isAlive;

    if (answers.size >= MAX_REMEMBERED) answers.clear();
    const isAlive = look(identity);
    answers.set(key, { isAlive, at: now() });
    return isAlive;
  };
}
