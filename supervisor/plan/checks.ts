// What every launch checks before it spends anything.

import { realpathSync } from 'node:fs';
import { driverNamed } from '../../drivers/catalog.ts';
import type { Driver, Feature } from '../../drivers/core/driver.ts';
import { whyUnsupported } from '../../drivers/core/features.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import type { Base } from '../../registry/bases.ts';
import { mainCheckoutTop } from '../../registry/checkout.ts';
import { flagName } from '../../registry/fields.ts';
import { plainModelName, priceOf, readPrices } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import type { Billing, Profile } from '../../registry/session.ts';
import type { GivenSettings, JobSettings } from '../../registry/settings.ts';
import { isBudgetSpent, spentUsd } from '../../registry/spend.ts';
import { ForksError } from '../../system/errors.ts';
import { changeStamp, statIfPresent } from '../../system/files.ts';
import { isExecutable } from '../../system/programs/resolve.ts';
import { oneLine } from '../../system/text.ts';
import { agentHelp, agentVersion } from '../bases/agent-program.ts';
import { retrainReasons } from '../bases/drift.ts';

const MAX_LEFT_OFF = 400;
const UNKNOWN_VERSION = 'of unknown version';

export function assertAffordable(run: Run, settings: GivenSettings, profile: Profile): void {
  assertPriced(run, settings, profile);
  const budgetUsd = settings.budget_usd;
  if (!isBudgetSpent(run, budgetUsd)) return;
  throw new ForksError(
    'budget_exceeded',
    `The run has spent $${spentUsd(run).toFixed(4)} of its $${budgetUsd} budget.`,
    'Raise it with `forks init --budget-usd AMOUNT`.',
  );
}

/** A model that only the agent can resolve, by an alias or a Bedrock profile, is checked when the agent names it. */
export function assertPriced(
  run: Run,
  settings: GivenSettings,
  { driver, model }: Pick<Profile, 'driver' | 'model'>,
): void {
  const prices = readPrices(run);
  const hasBudget = settings.budget_usd !== undefined || settings.max_budget_usd !== undefined;
  if (!hasBudget || model === null) return;
  const isAlias = driverNamed(driver).models.aliases?.includes(plainModelName(model));
  if (isAlias || model.startsWith('arn:') || priceOf(prices, model)) return;
  throw new ForksError(
    'price_unknown',
    `A budget cannot be kept, because the model ${model} has no known price.`,
    `Add its price to ${run.path('prices.json')} (see \`forks usage --prices\`), or drop the budget.`,
  );
}

export function assertRunnable(profile: Profile, base: string, env: NodeJS.ProcessEnv = {}): void {
  const { binary, cwd } = profile;
  existingFolder(cwd);
  if (isExecutable(binaryOf(profile, env))) return;
  throw new ForksError(
    'binary_missing',
    `${binary}, which ${base} was trained with, is gone.`,
    `Install it there again, or use \`forks train ${base} --retrain\`.`,
  );
}

/** What differs between the agent that will run and the one that the caller may expect. */
export function agentWarnings(profile: Profile, env: NodeJS.ProcessEnv): string[] {
  const driver = driverNamed(profile.driver);
  const at = { env: agentEnv(profile, env), cwd: profile.cwd };
  const binary = binaryOf(profile, env);
  const home = driver.home(at.env);
  return [
    binary !== profile.binary && `${profile.binary} is gone, so jobs run ${binary}.`,
    home !== driver.home(env) &&
      `Jobs use the login and the settings in ${home}, where the base's sessions are.`,
    driver.diagnosis.policyWarning?.(at),
  ].filter((warning) => typeof warning === 'string');
}

/** Says which of the project's own settings for the agent jobs will go without. */
export function leftOffWarnings(
  profile: Profile,
  settings: JobSettings,
  env: NodeJS.ProcessEnv,
): string[] {
  const { project, title } = driverNamed(profile.driver);
  if (!project || settings.trust_project) return [];
  const at = { env: agentEnv(profile, env), cwd: profile.cwd };
  const names = project.needingTrust(at, profile);
  if (names.length === 0 || (!settings.remote && project.isTrusted(at))) return [];
  const reason = settings.remote
    ? `Unless ${title} trusts the worker's clone,`
    : `${title} has not been told to trust this checkout, so`;
  return [
    `${reason} jobs go without the project's own ${oneLine(names.join('; '), MAX_LEFT_OFF)}. ` +
      `If you have reviewed them, trust the folder in ${title}, or give --trust-project.`,
  ];
}

/** Why a job with these settings, from this environment, would not share the base's prefix. */
export function driftFor(base: Base, settings: JobSettings, env: NodeJS.ProcessEnv): string[] {
  const { driver, tools, removed_tools: removedInTraining } = base.profile;
  const removed = (
    driverNamed(driver).toolRules?.removedTools(settings.disallowed_tools, tools) ?? []
  ).filter((tool) => !removedInTraining.includes(tool));
  const denials = removed.map((tool) => `--disallowed-tools takes the whole tool ${tool} away`);
  return [...retrainReasons(base, env, settings.trust_project ?? false), ...denials];
}

export function baseDrifted(base: string, reasons: string[], notes: string[] = []): ForksError {
  const remedy = `Undo that, use \`forks train ${base} --retrain\`, or pay for the base again with --force.`;
  return new ForksError(
    'base_drifted',
    `Since ${base} was trained, ${reasons.join(', and ')}.`,
    [...notes, remedy].join(' '),
  );
}

/** Changes that may or may not cost the cache. The first fork's verdict decides. */
export function changeWarnings(base: Base, billing: Billing, env: NodeJS.ProcessEnv): string[] {
  const warnings: string[] = [];
  const { binary_stamp: stamp, agent_version: trainedWith } = base.provenance;
  const binary = binaryOf(base.profile, env);
  const version = changeStamp(binary) === stamp ? trainedWith : agentVersion(binary, env);
  if (version !== trainedWith) {
    warnings.push(
      `The agent was ${trainedWith ?? UNKNOWN_VERSION} at training and is ${version ?? UNKNOWN_VERSION} now, so the cache may miss.`,
    );
  }
  if (billing.path === base.billing.path && billing.account !== base.billing.account) {
    warnings.push(
      'The key or account differs from the one at training. Another workspace has another cache.',
    );
  }
  return warnings;
}

/** A copy of a repository has a copy of its run, whose bases still name the original. */
export function placeWarnings({ name, profile, provenance }: Base, callersCwd: string): string[] {
  const here = mainCheckoutTop(callersCwd);
  const wasChosen = provenance.flags.cwd !== undefined;
  if (here === null || wasChosen || here === mainCheckoutTop(profile.cwd)) return [];
  return [
    `Jobs of ${name} work in ${profile.cwd}, where it was trained, and not in this checkout.`,
  ];
}

/** What a driver cannot do is refused, never ignored. */
export function assertSupported(driver: Driver, settings: Partial<Record<Feature, unknown>>): void {
  for (const [feature, value] of Object.entries(settings)) {
    const isSet = Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
    const reason = isSet && whyUnsupported(driver, feature);
    if (!reason) continue;
    throw new ForksError(
      'unsupported',
      `${driver.title} cannot do ${flagName(feature)}: ${reason}`,
      `Leave it out. If \`init\` saved it, use \`forks init --unset ${flagName(feature).slice(2)}\`.`,
    );
  }
}

/** Permission modes and effort levels are those that this binary lists in its help. */
export function assertOffered(
  driver: Driver,
  binary: string,
  given: GivenSettings,
  env: NodeJS.ProcessEnv,
): void {
  if (given.permission_mode === undefined && given.effort === undefined) return;
  const offer = driver.diagnosis.help.parse(agentHelp(driver, binary, env));
  const choices = { permission_mode: offer.permissionModes, effort: offer.efforts };
  for (const field of ['permission_mode', 'effort'] as const) {
    const value = given[field];
    const offered = choices[field];
    if (value === undefined || offered === null || offered.includes(value)) continue;
    throw new ForksError(
      'bad_usage',
      `${driver.title} offers no ${flagName(field)} "${value}".`,
      `Use one of: ${offered.join(', ')}.`,
    );
  }
}

export function existingFolder(path: string): string {
  if (statIfPresent(path)?.isDirectory()) return realpathSync.native(path);
  throw new ForksError(
    'cwd_missing',
    `The folder ${path} does not exist.`,
    'Restore it, or train the base in another with --cwd.',
  );
}
