import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import type { Billing } from '../../registry/session.ts';
import { billedTo } from '../core/billed-to.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';
import { configFolder, effectiveEnv, readJsonFile, settingsLayers, stateFile } from './settings.ts';

/** By the end of their `CLAUDE_CODE_USE_` variable, in the order in which Claude Code picks. */
const PROVIDER_URL_VARIABLES = {
  GATEWAY: 'ANTHROPIC_BASE_URL',
  BEDROCK: 'ANTHROPIC_BEDROCK_BASE_URL',
  FOUNDRY: 'ANTHROPIC_FOUNDRY_BASE_URL',
  ANTHROPIC_AWS: 'ANTHROPIC_AWS_BASE_URL',
  ANTHROPIC_GOOGLE_CLOUD: 'ANTHROPIC_GOOGLE_CLOUD_BASE_URL',
  MANTLE: 'ANTHROPIC_BEDROCK_MANTLE_BASE_URL',
  VERTEX: 'ANTHROPIC_VERTEX_BASE_URL',
};
const DEFAULT_ENDPOINT = /^https:\/\/api\.anthropic\.com\/?$/;

const LoginSchema = v.object({
  /** The key that a Console login makes. */
  primaryApiKey: lenient(v.string()),
  oauthAccount: lenient(v.object({ organizationUuid: lenient(v.string()) })),
});

/** Follows the order in which Claude Code picks its credentials under `-p`. */
export function billing(at: Surroundings): Billing {
  const env = effectiveEnv(at);
  for (const [provider, urlVariable] of Object.entries(PROVIDER_URL_VARIABLES)) {
    if (!isOn(env[`CLAUDE_CODE_USE_${provider}`])) continue;
    const account =
      env.ANTHROPIC_VERTEX_PROJECT_ID ?? env.AWS_PROFILE ?? env.ANTHROPIC_GOOGLE_CLOUD_PROJECT;
    return billedTo(provider.toLowerCase(), env[urlVariable], account);
  }

  const url = customEndpoint(env);
  const helper = settingsLayers(at).findLast((layer) => layer.apiKeyHelper)?.apiKeyHelper;
  // A gateway's tokens are short-lived, so a new one says nothing about who pays.
  if (env.ANTHROPIC_AUTH_TOKEN) return billedTo('auth_token', url, undefined);
  if (env.ANTHROPIC_API_KEY) return billedTo('api_key', url, env.ANTHROPIC_API_KEY);
  if (helper) return billedTo('api_key_helper', url, helper);
  if (env.CLAUDE_CODE_OAUTH_TOKEN)
    return billedTo('subscription', url, env.CLAUDE_CODE_OAUTH_TOKEN);
  if (env.ANTHROPIC_PROFILE) return billedTo('profile', url, env.ANTHROPIC_PROFILE);
  if (env.ANTHROPIC_FEDERATION_RULE_ID && env.ANTHROPIC_ORGANIZATION_ID) {
    return billedTo('federation', url, env.ANTHROPIC_ORGANIZATION_ID);
  }
  const { primaryApiKey, oauthAccount } = savedLogin(env) ?? {};
  const path = primaryApiKey ? 'console' : 'subscription';
  return billedTo(path, url, oauthAccount?.organizationUuid);
}

export function billingWarnings(at: Surroundings): string[] {
  const env = effectiveEnv(at);
  const warnings: string[] = [];
  if (customEndpoint(env)) {
    warnings.push(
      'ANTHROPIC_BASE_URL is set: requests, with your code, go to a non-default server.',
    );
  }
  if (env.ANTHROPIC_API_KEY && hasLogin(env)) {
    warnings.push('ANTHROPIC_API_KEY overrides your login: jobs are billed to the key.');
  }
  if (isOn(env.DISABLE_PROMPT_CACHING)) {
    warnings.push('DISABLE_PROMPT_CACHING is set: every fork pays for the whole base.');
  }
  if (isOn(env.FORCE_PROMPT_CACHING_5M)) {
    warnings.push('FORCE_PROMPT_CACHING_5M is set: a base goes cold after 5 minutes.');
  }
  return warnings;
}

function customEndpoint({ ANTHROPIC_BASE_URL: url }: Env): string | undefined {
  return url && !DEFAULT_ENDPOINT.test(url) ? url : undefined;
}

function hasLogin(env: Env): boolean {
  const hasCredentialsFile = existsSync(join(configFolder(env), '.credentials.json'));
  return Boolean(
    env.CLAUDE_CODE_OAUTH_TOKEN || hasCredentialsFile || savedLogin(env)?.oauthAccount,
  );
}

function savedLogin(env: Env): v.InferOutput<typeof LoginSchema> | null {
  return readJsonFile(stateFile(env), LoginSchema);
}

function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? '');
}
