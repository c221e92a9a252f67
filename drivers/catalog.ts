import type { Spec } from '../registry/spec.ts';
import { ForksError } from '../system/errors.ts';
import { claude } from './claude/driver.ts';
import { codex } from './codex/driver.ts';
import type { Driver } from './core/driver.ts';
import { pi } from './pi/driver.ts';

export const DRIVERS: readonly Driver[] = [claude, codex, pi];

export function driverNamed(name: string): Driver {
  const driver = DRIVERS.find((candidate) => candidate.name === name);
  if (driver) return driver;
  const names = DRIVERS.map((candidate) => candidate.name).join(', ');
  throw new ForksError('unknown_driver', `There is no driver "${name}".`, `Use one of: ${names}.`);
}

export function isSandboxed({ driver, settings }: Pick<Spec, 'driver' | 'settings'>): boolean {
  return settings.sandbox || (driverNamed(driver).sandbox?.isDefault?.(settings) ?? false);
}
