// What a session will probably run on, for estimates. Only a running agent can say for sure.

import { driverNamed } from '../../drivers/catalog.ts';
import { agentEnv } from '../../drivers/installation.ts';
import type { Profile } from '../../registry/session.ts';

/** The model that would probably run, where the profile has an alias or names none. */
export function expectedModel(profile: Profile, env: NodeJS.ProcessEnv) {
  const { driver, model, cwd } = profile;
  return driverNamed(driver).models.likely({ env: agentEnv(profile, env), cwd }, model);
}

/** The service tier of a new session, if that would not be the standard one. */
export function expectedServiceTier(profile: Profile, env: NodeJS.ProcessEnv) {
  const { likelyServiceTier } = driverNamed(profile.driver).models;
  return likelyServiceTier?.({ env: agentEnv(profile, env), cwd: profile.cwd });
}

export function expectedWindow(profile: Profile, env: NodeJS.ProcessEnv): number {
  const { driver, model, cwd } = profile;
  return driverNamed(driver).models.likelyWindow({ env: agentEnv(profile, env), cwd }, model);
}
