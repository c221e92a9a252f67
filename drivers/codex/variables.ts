// The variables that Codex's commands get.
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { orNull } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { withheldVariables } from '../core/access.ts';
import type { Call } from '../core/driver.ts';
import { Config, override } from './config.ts';

const KEY_VARIABLES = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY'];
/** In the sandbox, an outermost bash takes itself for a remote shell and reads ~/.bashrc. */
const NESTED_SHELL = { SHLVL: '1' };

/**
 * Secrets are emptied, since an override of `exclude` would replace the user's own list. The marks
 * are set, since the user's policy may keep the rest of the environment from the shell.
 */
export function variableArgs({ access, env, home, marks }: Call): string[] {
  // Codex adds the variables of this file to its own.
  const saved = parseEnv(orNull(() => readIfPresent(join(home, '.env'))) ?? '');
  const withheld = withheldVariables(access, { ...env, ...saved }, keyVariables(home));
  const emptied = Object.fromEntries(withheld.map((name) => [name, '']));
  const variables = { ...emptied, ...access.sandbox?.variables, ...NESTED_SHELL, ...marks };
  return [
    // As one table, because Codex splits the key of an override at every dot.
    ...override('shell_environment_policy.set', variables),
    // A login shell would read the user's profile, which may export them again.
    ...override('allow_login_shell', false),
  ];
}

function keyVariables(home: string): string[] {
  const config = Config.read(home);
  const ofProviders = config
    .tablesIn('model_providers')
    .flatMap((name) => config.get('model_providers', name, 'env_key') ?? []);
  return [...KEY_VARIABLES, ...ofProviders];
}
