import { driverNamed } from '../../drivers/catalog.ts';
import { agentEnv } from '../../drivers/installation.ts';
import type { Base } from '../../registry/bases.ts';
import { describeBilling, isSameBillingPath, type Profile } from '../../registry/session.ts';
import type { Settings } from '../../registry/settings.ts';
import { digest } from '../../system/digest.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { plural } from '../../system/text.ts';
import { Git } from '../../workspace/git.ts';
import { billingFor } from './billing.ts';

/** Hashes what defines the cached prefix and cannot be pinned: by content, never by path. */
export function fingerprint(profile: Profile, env: NodeJS.ProcessEnv): Record<string, string> {
  const { mcp_config: mcpConfig, json_schema: schema, cwd } = profile;
  const inputs = {
    ...driverNamed(profile.driver).models.prefixInputs?.(
      { env: agentEnv(profile, env), cwd },
      profile,
    ),
    mcp_config: mcpConfig === null ? '' : (jsonContent(mcpConfig) ?? 'missing'),
    // The base has its own copy, so only a file that says something else is a change.
    json_schema:
      schema === null ? '' : (jsonContent(schema.path) ?? schema.original ?? schema.text),
  };
  const present = Object.entries(inputs).filter(([, value]) => value !== '');
  return Object.fromEntries(present.map(([name, value]) => [name, digest(value)]));
}

/** Why the base would have to be trained again before this environment forks it. */
export function retrainReasons(
  current: Base,
  env: NodeJS.ProcessEnv,
  trustsProject?: boolean,
): string[] {
  // New forks wait for a retraining, so that is what they must agree with.
  const base = current.pending ?? current;
  const then = base.provenance.fingerprint;
  const now = fingerprint(base.profile, env);
  const changed = Object.keys({ ...then, ...now }).filter((name) => then[name] !== now[name]);
  const reasons = changed.map((name) => `${name} has changed`);

  const billing = billingFor(base.profile, env, trustsProject ?? base.billing.trusts_project);
  if (isSameBillingPath(base.billing, billing)) return reasons;
  const change = `from ${describeBilling(base.billing)} to ${describeBilling(billing)}`;
  return [`billing has changed ${change}`, ...reasons];
}

/** How the repository has moved past the run's thresholds since the base read it. */
export function rebaseReasons(base: Base, settings: Settings, env: NodeJS.ProcessEnv): string[] {
  if (base.commit === null) return [];
  const git = new Git(base.profile.cwd, env);
  const head = git.head();
  if (head === null || head === base.commit) return [];

  const commits = git.ask('rev-list', '--count', `${base.commit}...${head}`);
  if (commits === null) return ['the commit that it was trained on is gone'];
  const summary = git.ask('diff', '--shortstat', base.commit, head) ?? '';
  const counts = [...summary.matchAll(/(\d+) (?:insertion|deletion)/g)];
  const lines = counts.reduce((sum, [, count]) => sum + Number(count), 0);

  const reasons: string[] = [];
  if (Number(commits) >= settings.rebase_after_commits) {
    reasons.push(`${plural(Number(commits), 'commit')} since training`);
  }
  if (lines >= settings.rebase_after_lines) {
    reasons.push(`${plural(lines, 'changed line')} since training`);
  }
  return reasons;
}

/** Without its layout, which means nothing to the agent. */
function jsonContent(path: string): string | null {
  const text = orNull(() => readIfPresent(path));
  return text === null ? null : (JSON.stringify(parseJson(text.trim())) ?? text);
}
