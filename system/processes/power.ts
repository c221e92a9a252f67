import { monotonicSeconds } from '../clock.ts';
import { platform } from './current.ts';

/** Asking about sleep can take a program's start, which so short a time is not worth. */
const NEGLIGIBLE_S = 30;

let allowSleep: (() => void) | undefined;

/** The time since a reading of `monotonicSeconds`, or since the machine woke if that was later. */
export function awakeSecondsSince(monotonicS: number): number {
  const elapsedS = Math.max(0, monotonicSeconds() - monotonicS);
  if (elapsedS <= NEGLIGIBLE_S) return elapsedS;
  const sinceWakeS = platform.power?.secondsSinceWake() ?? elapsedS;
  return Math.max(0, Math.min(elapsedS, sinceWakeS));
}

/** Keeps an idle machine from sleeping while that is wanted, and at most while this process lives. */
export function keepAwake(isWanted: boolean): void {
  if (isWanted) {
    allowSleep ??= platform.power?.preventSleep();
  } else {
    allowSleep?.();
    allowSleep = undefined;
  }
}
