// Training on a branch of the user's own session.

import type { Provenance } from '../../registry/bases.ts';
import { SHORT_TTL_S } from '../../registry/prices.ts';
import { NO_USAGE } from '../../registry/progress.ts';
import type { Profile } from '../../registry/session.ts';
import type { GivenSettings } from '../../registry/settings.ts';
import { plural } from '../../system/text.ts';
import { systemTokensBound } from '../bases/verdict.ts';
import type { FoundSession } from './find-session.ts';
import type { Caller } from './planner.ts';
import { freshTraining, type Training } from './training.ts';

/** The settings under which a branch reads the session's cache. They beat those of `init`. */
export function settingsOfSession({ driver, model, effort, tools, cwd }: FoundSession) {
  return {
    driver: driver.name,
    model: model ?? undefined,
    effort: effort ?? undefined,
    tools: tools ?? undefined,
    cwd,
  } satisfies GivenSettings;
}

/** @param wanted The session's settings, with the user's flags over them. */
export function adoptedTraining(
  caller: Caller,
  found: FoundSession,
  wanted: Profile,
  flags: Provenance['flags'],
  brief: string,
): Training {
  const { session, traits } = found;
  const obstacles = cacheObstacles(found, wanted, Date.now());
  const sessionTtlS = session.granted_ttl_s ?? SHORT_TTL_S;
  // Whether a read can lengthen an entry's life is not documented, so we assume that it cannot.
  const wouldOutlive =
    (obstacles.length === 0 || traits.pins !== undefined) && wanted.ttl_s > sessionTtlS;
  const profile: Profile = {
    ...wanted,
    ttl_s: wouldOutlive && flags.ttl_s === undefined ? sessionTtlS : wanted.ttl_s,
    ...traits,
  };

  const tokens = session.tokens.toLocaleString('en-US');
  const warnings: string[] = [];
  if (obstacles.length > 0) {
    warnings.push(
      `The session's ${tokens} tokens are written to the cache once more: ${obstacles.join('; ')}.`,
    );
  } else if (wouldOutlive && sessionTtlS <= SHORT_TTL_S) {
    warnings.push(
      `The session's cache lasts ${minutes(sessionTtlS * 1000)}, and the base's may too. ` +
        'Fork it now, or add --keep-warm-minutes.',
    );
  }
  if (profile.keeps_user_mcp) {
    warnings.push(
      "The session has loaded MCP tools, so the base's jobs start your MCP servers too.",
    );
  }
  const systemTokens = systemTokensBound({ ...NO_USAGE, input_tokens: session.tokens });
  const parent = { ...session, system_tokens: systemTokens, is_users: true };
  return {
    ...freshTraining(caller, profile, { flags, session: session.id }, brief),
    lineage: { profile, parent, resumes: null },
    template: 'train-session',
    readsParent: obstacles.length === 0,
    warnings,
  };
}

/** Why a branch with this profile cannot read the session's cache. */
export function cacheObstacles(found: FoundSession, profile: Profile, now: number): string[] {
  const { session, model, effort, tools, offeredTools } = found;
  const idleMs = now - Date.parse(session.requested_at);
  const known = [...offeredTools, ...(tools ?? [])];
  const newTools = profile.tools?.filter((tool) => !known.includes(tool)) ?? [];
  const removed = profile.removed_tools;
  const obstacles = [
    found.obstacle,
    idleMs > (session.granted_ttl_s ?? SHORT_TTL_S) * 1000 &&
      `its cache has expired, after ${minutes(idleMs)} without a request`,
    profile.model !== model && `its model is ${model}, not ${profile.model}`,
    profile.effort !== effort && `its effort is ${effort ?? 'the default'}, not ${profile.effort}`,
    newTools.length > 0 && `--tools adds ${newTools.join(', ')}`,
    removed.length > 0 && `--disallowed-tools takes ${removed.join(', ')} away`,
    profile.json_schema !== null && '--json-schema changes the request',
    profile.agent !== null && '--agent changes the instructions',
  ];
  return obstacles.filter((obstacle) => typeof obstacle === 'string');
}

function minutes(ms: number): string {
  return plural(Math.round(ms / 60_000), 'minute');
}
