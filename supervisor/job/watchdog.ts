import { type Ending, killed, timedOut } from '../../registry/result.ts';
import type { JobSettings } from '../../registry/settings.ts';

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
