import type { Capabilities, Driver, Feature } from './driver.ts';

const NO_TOOL_RULES = 'it has no rules for tools. See --permission-mode and --sandbox.';

/** The capability that a setting needs, and what to say of an agent without it. */
type Need = [capability: keyof Capabilities, reason: string];

const NEEDS: ReadonlyMap<string, Need> = new Map<Feature, Need>([
  ['ask', ['approvals', 'it cannot wait for an approval.']],
  ['pin', ['pinning', 'it saves no cache breakpoint in a session.']],
  ['allowed_tools', ['toolRules', NO_TOOL_RULES]],
  ['disallowed_tools', ['toolRules', NO_TOOL_RULES]],
  ['sandbox', ['sandbox', 'it has none.']],
]);

/** Why this agent cannot honour a setting, or null if it can. */
export function whyUnsupported(driver: Driver, feature: string): string | null {
  const need = NEEDS.get(feature);
  if (need) return driver[need[0]] ? null : need[1];
  return new Map(Object.entries(driver.lacks ?? {})).get(feature) ?? null;
}
