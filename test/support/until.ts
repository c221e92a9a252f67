import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until the condition gives a truthy value, and returns that. */
export async function until(condition, timeoutMs = 60_000) {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Timed out waiting for ${condition}`);
    await sleep(pause);
  }
}
