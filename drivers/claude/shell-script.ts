// Claude Code runs the script that CLAUDE_ENV_FILE names before each command, in the same shell.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuoted } from '../../system/shell-quote.ts';
import { withheldVariables } from '../core/access.ts';
import type { Call } from '../core/driver.ts';
import { billing } from './billing.ts';
import { effectiveEnv } from './settings.ts';

const KEY_VARIABLES = [
  ...['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_CUSTOM_HEADERS'],
  ...['ANTHROPIC_AWS_API_KEY', 'ANTHROPIC_FOUNDRY_API_KEY', 'ANTHROPIC_FOUNDRY_AUTH_TOKEN'],
  ...['CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CODE_OAUTH_REFRESH_TOKEN', 'AWS_BEARER_TOKEN_BEDROCK'],
];
/** These are the agent's key only where AWS bills for it. */
const AWS_KEY_VARIABLES = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];
const BILLED_BY_AWS = ['bedrock', 'mantle', 'anthropic_aws'];
/** The sandbox replaces these with the address of its own proxy. */
const PROXY_VARIABLE = /^(https?|all)_proxy$/i;

/** The variables that commands do not get, also of those that the agent's settings add. */
export function withheldFromCommands({ access, env, cwd }: Call): string[] {
  const usesAws = BILLED_BY_AWS.includes(billing({ env, cwd }).path);
  const keys = [...KEY_VARIABLES, ...(usesAws ? AWS_KEY_VARIABLES : [])];
  const withheld = withheldVariables(access, effectiveEnv({ env, cwd }), keys);
  return withheld.filter((name) => !PROXY_VARIABLE.test(name));
}

export function isShellName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

/** Returns the script's path. */
export function writeShellScript(call: Call, withheld: string[], guardFolder: string | null) {
  // Taken in the agent's own folder, so that a project's settings cannot name a script to run.
  const usersScript = effectiveEnv({ env: call.env, cwd: call.home }).CLAUDE_ENV_FILE;
  const lines = [
    usersScript && `[ ! -f ${shellQuoted(usersScript)} ] || . ${shellQuoted(usersScript)}`,
    ...withheld.filter(isShellName).map((name) => `unset ${name}`),
    ...Object.entries(call.access.sandbox?.variables ?? {}).map(
      ([name, value]) => `export ${name}=${shellQuoted(value)}`,
    ),
    guardFolder && `export PATH=${shellQuoted(asInShell(guardFolder))}:"$PATH"`,
  ];
  const path = join(call.jobDir, 'before-command.sh');
  writeFileSync(path, `${lines.filter(Boolean).join('\n')}\n`);
  return path;
}

/** In Git Bash's PATH, `C:\a` is `/C/a`. */
function asInShell(path: string): string {
  if (process.platform !== 'win32') return path;
  return path.replaceAll('\\', '/').replace(/^([A-Za-z]):/, '/$1');
}
