import { existsSync } from 'node:fs';
import { linux } from './linux.ts';
import { livenessCheck } from './liveness.ts';
import type { Platform } from './platform.ts';
import { portable } from './portable.ts';
import { windows } from './windows.ts';

export const platform: Platform = choosePlatform();

export const isAlive = livenessCheck(platform);

/** How a recorded scope relates to ours. */
export function compareScope(scope: string): 'same' | 'other_boot' | 'other_namespace' {
  if (scope === platform.scope()) return 'same';
  return scope.split('-')[0] === platform.scope().split('-')[0] ? 'other_namespace' : 'other_boot';
}

function choosePlatform(): Platform {
  if (process.platform === 'win32') return windows;
  const hasProc = process.platform === 'linux' && existsSync('/proc/self/limits');
  return hasProc && process.env.FORKS_PROCESS_BACKEND !== 'portable' ? linux : portable;
}
