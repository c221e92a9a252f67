// The user's settings for pi, and what follows from them.
import { join, resolve } from 'node:path';
import * as v from 'valibot';
import { homeFolder } from '../../registry/known-runs.ts';
import type { Billing } from '../../registry/session.ts';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { billedTo } from '../core/billed-to.ts';
import type { Env, Surroundings } from '../core/driver.ts';
import { lenient } from '../core/lenient.ts';

/** `models.json` can hold a key, and `mcp.json` a server's. */
export const SECRET_FILES = ['auth.json', 'models.json', 'mcp.json'];

/** As pi names the keys of its built-in providers. */
const KEY_VARIABLE =
  /_API_KEY$|^ANTHROPIC_O?AUTH_TOKEN$|^(HF|COPILOT_GITHUB)_TOKEN$|^AWS_BEARER_TOKEN_BEDROCK$/;
const AWS_KEY_VARIABLES = ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

const SettingsSchema = v.object({
  defaultProvider: lenient(v.string()),
  defaultModel: lenient(v.string()),
  defaultProjectTrust: lenient(v.string()),
});

const ModelsSchema = v.object({
  providers: v.record(
    v.string(),
    v.object({
      baseUrl: lenient(v.string()),
      apiKey: lenient(v.string()),
      models: lenient(v.array(v.object({ id: v.string(), contextWindow: lenient(v.number()) }))),
    }),
  ),
});

export function configFolder(env: Env): string {
  const named = env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, () => homeFolder(env));
  return named ? resolve(named) : join(homeFolder(env), '.pi', 'agent');
}

export function readConfig<T>(env: Env, file: string, schema: v.GenericSchema<unknown, T>) {
  const text = orNull(() => readIfPresent(join(configFolder(env), file)));
  const parsed = v.safeParse(schema, parseJson(text ?? ''));
  return parsed.success ? parsed.output : null;
}

export function userSettings(env: Env): v.InferOutput<typeof SettingsSchema> {
  return readConfig(env, 'settings.json', SettingsSchema) ?? {};
}

function providers(env: Env) {
  return readConfig(env, 'models.json', ModelsSchema)?.providers ?? {};
}

export function likelyModel({ env }: Surroundings, requested: string | null): string {
  const { defaultProvider, defaultModel } = userSettings(env);
  return requested ?? [defaultProvider, defaultModel ?? 'unknown'].filter(Boolean).join('/');
}

/** A model that the user did not describe gets the largest, and pi tells the real one. */
export function likelyWindow(at: Surroundings, requested: string | null): number {
  const model = likelyModel(at, requested);
  const windows = Object.entries(providers(at.env)).flatMap(([provider, { models = [] }]) =>
    models.flatMap(
      ({ id, contextWindow }) => (`${provider}/${id}` === model && contextWindow) || [],
    ),
  );
  return windows[0] ?? 1_000_000;
}

/** The model chooses the provider, so the addresses of all of them count. */
export function billing({ env }: Surroundings): Billing {
  const urls = Object.values(providers(env)).flatMap(({ baseUrl }) => baseUrl ?? []);
  return billedTo('provider', urls.sort().join(' '), undefined);
}

export function billingWarnings({ env }: Surroundings, model: string | null): string[] {
  const provider = model?.split('/')[0] ?? userSettings(env).defaultProvider ?? '';
  return providers(env)[provider]?.baseUrl
    ? ["pi's models.json sends requests, with your code, to a non-default server."]
    : [];
}

export function login({ env }: Surroundings): { args: string[] | null; hint: string } {
  const { defaultProvider } = userSettings(env);
  const hasKey = Object.keys(env).some((name) => KEY_VARIABLE.test(name));
  const hasOwnProvider = Object.keys(providers(env)).length > 0;
  const [saved] = Object.keys(readConfig(env, 'auth.json', v.looseObject({})) ?? {});
  const check = [
    'auth',
    'check',
    '--no-refresh',
    '--provider',
    defaultProvider ?? saved ?? 'anthropic',
  ];
  return {
    args: hasKey || hasOwnProvider ? null : check,
    hint: "Run `pi auth login PROVIDER`, or set that provider's API key.",
  };
}

/** Where pi may look for a key, whichever provider it uses. */
export function keyVariables(env: Env): string[] {
  const ofProviders = Object.values(providers(env)).flatMap(({ apiKey = '' }) =>
    [...apiKey.matchAll(/\$\{?(\w+)/g)].flatMap(([, name]) => name ?? []),
  );
  const builtIn = Object.keys(env).filter((name) => KEY_VARIABLE.test(name));
  return [...builtIn, ...AWS_KEY_VARIABLES, ...ofProviders];
}
