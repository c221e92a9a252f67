import type { Spec } from '../registry/spec.ts';
import { ForksError } from '../system/errors.ts';
import { claude } from './claude/driver.ts';
import { SANDBOX as CLAUDE_SANDBOX } from './claude/sandbox.ts';
import { codex } from './codex/driver.ts';
import { SANDBOX as CODEX_SANDBOX } from './codex/permissions.ts';
import type { SandboxSupport } from './core/access.ts';
import type { Driver } from './core/driver.ts';

export const DRIVERS: readonly Driver[] = [claude, codex];

export function driverNamed(name: string): Driver {
  const driver = DRIVERS.find((candidate) => candidate.name === name);
  if (driver) return driver;
  const names = DRIVERS.map((candidate) => candidate.name).join(', ');
  throw new ForksError('unknown_driver', `There is no driver "${name}".`, `Use one of: ${names}.`);
}

export function isSandboxed({ driver, settings }: Pick<Spec, 'driver' | 'settings'>): boolean {
  return settings.sandbox || (sandboxOf(driverNamed(driver))?.isDefault?.(settings) ?? false);
}

export function sandboxOf(driver: Driver): SandboxSupport | undefined {
  return driver === codex ? CODEX_SANDBOX : CLAUDE_SANDBOX;
}
