import { DRIVERS } from './catalog.ts';
import type { Env } from './core/driver.ts';

/** `AI_AGENT` marks any agent's shell. Git sets the others for hooks, naming the hook's checkout. */
const CALLER_VARIABLES = /^(AI_AGENT|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX))$/;

/** The caller's environment without the marks of the session that it runs in. */
export function scrub(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isDropped(name)));
}

export function isDropped(name: string): boolean {
  return (
    CALLER_VARIABLES.test(name) || DRIVERS.some((driver) => driver.habits.isSessionVariable(name))
  );
}
