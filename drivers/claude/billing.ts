import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { homeFolder } from '../../registry/known-runs.ts';
import type { Billing } from '../../registry/session.ts';
import { billedTo } from '../core/billed-to.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';
import { configFolder, effectiveEnv, readJsonFile, settingsLayers } from './settings.ts';

const CLOUD_PROVIDERS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS'];
const DEFAULT_ENDPOINT = /^https:\/\/api\.anthropic\.com\/?$/;

const AccountSchema = v.object({
  oauthAccount: lenient(v.object({ organizationUuid: lenient(v.string()) })),
});

/** Follows the order in which Claude Code picks its credentials under `-p`. */
export function billing(at: Surroundings): Billing {
  const env = effectiveEnv(at);
  const provider = CLOUD_PROVIDERS.find((name) => isOn(env[`CLAUDE_CODE_USE_${name}`]));
  if (provider) {
    const account = env.ANTHROPIC_VERTEX_PROJECT_ID ?? env.AWS_PROFILE;
    return billedTo(provider.toLowerCase(), env[`ANTHROPIC_${provider}_BASE_URL`], account);
  }

  const url = customEndpoint(env);
  const helper = settingsLayers(at).findLast((layer) => layer.apiKeyHelper)?.apiKeyHelper;
  // A gateway's tokens are short-lived, so a new one says nothing about who pays.
  if (env.ANTHROPIC_AUTH_TOKEN) return billedTo('auth_token', url, undefined);
  if (env.ANTHROPIC_API_KEY) return billedTo('api_key', url, env.ANTHROPIC_API_KEY);
  if (helper) return billedTo('api_key_helper', url, helper);
  return billedTo('subscription', url, env.CLAUDE_CODE_OAUTH_TOKEN ?? loginOrganization(env));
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
  return Boolean(env.CLAUDE_CODE_OAUTH_TOKEN || hasCredentialsFile || loginOrganization(env));
}

function loginOrganization(env: Env): string | undefined {
  const path = join(env.CLAUDE_CONFIG_DIR || homeFolder(env), '.claude.json');
  return readJsonFile(path, AccountSchema)?.oauthAccount?.organizationUuid;
}

function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? '');
}
