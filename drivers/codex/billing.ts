import { join } from 'node:path';
import * as v from 'valibot';
import type { Billing } from '../../registry/session.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { billedTo } from '../core/billed-to.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';
import { Config, configFolder } from './config.ts';

const LoginSchema = v.object({
  OPENAI_API_KEY: lenient(v.string()),
  tokens: lenient(v.object({ account_id: lenient(v.string()) })),
});

interface Provider {
  isOpenAi: boolean;
  /** Set if requests go elsewhere than to OpenAI's own server. */
  url: string | undefined;
  keyVariable: string | undefined;
}

/** Follows the order in which `codex exec` picks its credentials. */
export function billing({ env }: Surroundings): Billing {
  const { isOpenAi, url, keyVariable } = providerOf(env);
  if (keyVariable) return billedTo('api_key', url, env[keyVariable]);
  if (!isOpenAi) return billedTo('provider', url, undefined);
  if (env.CODEX_API_KEY) return billedTo('api_key', url, env.CODEX_API_KEY);

  const saved = savedLogin(env);
  if (saved?.OPENAI_API_KEY && !saved.tokens) return billedTo('api_key', url, saved.OPENAI_API_KEY);
  return billedTo('subscription', url, saved?.tokens?.account_id);
}

export function login({ env }: Surroundings): { args: string[] | null; hint: string } {
  const { isOpenAi, keyVariable } = providerOf(env);
  const status = ['login', 'status'];
  if (keyVariable) {
    const hint = `Set ${keyVariable}, which the provider in Codex's config.toml names.`;
    return { args: env[keyVariable] ? null : status, hint };
  }
  const hint = 'Run `codex login`, or set CODEX_API_KEY.';
  return { args: isOpenAi && !env.CODEX_API_KEY ? status : null, hint };
}

export function billingWarnings({ env }: Surroundings): string[] {
  const { isOpenAi, url } = providerOf(env);
  const warnings: string[] = [];
  if (url) {
    warnings.push("Codex's config.toml sends requests, with your code, to a non-default server.");
  }
  if (isOpenAi && env.CODEX_API_KEY && savedLogin(env)?.tokens) {
    warnings.push('CODEX_API_KEY overrides your login: jobs are billed to the key.');
  }
  return warnings;
}

function providerOf(env: Env): Provider {
  const config = Config.read(configFolder(env));
  const id = config.get('model_provider') ?? 'openai';
  if (id === 'openai') {
    return { isOpenAi: true, url: config.get('openai_base_url'), keyVariable: undefined };
  }
  return {
    isOpenAi: false,
    url: config.get('model_providers', id, 'base_url') ?? id,
    keyVariable: config.get('model_providers', id, 'env_key'),
  };
}

function savedLogin(env: Env): v.InferOutput<typeof LoginSchema> | null {
  const text = orNull(() => readIfPresent(join(configFolder(env), 'auth.json')));
  const parsed = v.safeParse(LoginSchema, parseJson(text ?? ''));
  return parsed.success ? parsed.output : null;
}
