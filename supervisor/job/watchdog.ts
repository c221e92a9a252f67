import { type Ending, killed, timedOut } from '../../registry/result.ts';
import type { JobSettings } from '../../registry/settings.ts';

/** Each supervisor counts the silence for itself, so one may be this far behind another. */
const CLOCK_SPREAD_S = 3;

/** Seconds on clocks that skip a suspend and ignore the wall clock. */
export interface Readings {
  ageS: number;
  deadlineS: number;
  /** Since the job's last sign of life. */
  quietS: number;
  /** Since an orchestrator last called. */
  unattendedS: number;
}

type Limits = Pick<JobSettings, 'stall_after_s' | 'orphan_after_s' | 'unattended'>;

/** Why the job must end now, if it must. */
export function watchdogVerdict(readings: Readings, limits: Limits): Ending | null {
  if (readings.ageS >= readings.deadlineS) {
    return timedOut(`Still running after ${Number((readings.deadlineS / 60).toFixed(2))} minutes.`);
  }
  if (isOrphaned(readings.unattendedS, limits)) {
    return killed('orphaned', `Nobody called forks for ${limits.orphan_after_s} s.`);
  }
  if (readings.quietS >= limits.stall_after_s) {
    return killed('stalled', `No sign of life for ${limits.stall_after_s} s.`);
  }
  return null;
}

export function isOrphaned(unattendedS: number, limits: Limits): boolean {
  return !limits.unattended && unattendedS >= limits.orphan_after_s;
}

/** A job that started now would take the slot of one that was just orphaned, and follow it at once. */
export function isNearlyOrphaned(unattendedS: number, limits: Limits): boolean {
  return isOrphaned(unattendedS + Math.min(CLOCK_SPREAD_S, limits.orphan_after_s / 2), limits);
}
