import { DRIVERS } from './catalog.ts';
import type { Env } from './core/driver.ts';

/** Variables that say which session made an MCP call, from the call's `_meta`. */
export function callerVariables(meta: unknown): Env {
  return Object.assign({}, ...DRIVERS.map(({ sessions }) => sessions?.callerVariables(meta)));
}
