// What a session will probably run on, for estimates. Only a running agent can say for sure.

import { driverNamed } from '../../drivers/catalog.ts';
import { agentEnv } from '../../drivers/installation.ts';
import type { Profile } from '../../registry/session.ts';

/** The model that would probably run, where the profile has an alias or names none. */
export function expectedModel(profile: Profile, env: NodeJS.ProcessEnv) {
  const { driver, model, cwd } = profile;
  return driverNamed(driver).likelyModel?.({ env: agentEnv(profile, env), cwd }, model) ?? model;
}

/** The service tier of a new session, if that would not be the standard one. */
export function expectedServiceTier(profile: Profile, env: NodeJS.ProcessEnv) {
  const { likelyServiceTier } = driverNamed(profile.driver);
  return likelyServiceTier?.({ env: agentEnv(profile, env), cwd: profile.cwd });
}
