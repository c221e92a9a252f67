// Which variables are secret: by their name, or by their value.
import { isDistinctive, secretsInText, urlPassword } from './secret-text.ts';

const SECRET_NAME =
  /(KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|_(PAT|AUTH|PASS|PWD|HEADERS|COOKIE))(_|$)/i;
/** These hold the names of git's settings. */
const GIT_CONFIG_KEY = /^GIT_CONFIG_KEY_/i;
/** A variable such as `SKIP_TOKEN_CHECK=1` is a switch. */
const SWITCH_VALUE = /^(|0|1|true|false|yes|no|on|off)$/i;
/** Such a variable says where a secret is, or which one is meant. */
const REFERENCE_NAME = /_(PATH|FILE|DIR|SOCK|(?<!SECRET_)ID|NAME|URL)$/i;

/** Forms that are secret in a variable, but in a file are mostly code or examples. */
const CREDENTIALS_IN_VALUE = [
  // A token as the user of a URL.
  /:\/\/([\w-]{20,})@/,
  // A parameter of a URL or of a connection string.
  /(?:^|[?&;\s])[\w.-]{0,40}(?:password|pwd|token|secret|api_?key|accountkey|accesskey)=([^\s&;]+)/i,
  /\bauthorization[:=] ?\w+ (\S+)/i,
  // A JSON Web Token.
  /\b(eyJ[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]+)/,
];

/** A supervisor asks about the same values for every step of every job. */
const secretsByValue = new Map<string, string[]>();

export function secretVariableNames(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env)
    .filter(([name, value = '']) => hasSecretName(name, value) || secretsIn(value).length > 0)
    .map(([name]) => name);
}

/** The texts to look for in output and in files. Longest first, since one may hold another. */
export function secretValues(env: NodeJS.ProcessEnv): string[] {
  const secrets = Object.entries(env)
    .flatMap(([name, value = '']) => {
      const isWhole = hasSecretName(name, value) && !REFERENCE_NAME.test(name) && !isPath(value);
      return [...(isWhole ? [value] : []), ...secretsIn(value)];
    })
    // Line by line, because JSON and `set -x` each spell a line break in their own way.
    .flatMap((secret) => secret.split(/[\r\n]+/))
    .map((line) => line.trim())
    .filter(isDistinctive);
  const inJson = secrets.map((secret) => JSON.stringify(secret).slice(1, -1));
  return [...new Set([...secrets, ...inJson])].sort((a, b) => b.length - a.length);
}

function hasSecretName(name: string, value: string): boolean {
  return SECRET_NAME.test(name) && !GIT_CONFIG_KEY.test(name) && !SWITCH_VALUE.test(value);
}

function secretsIn(value: string): string[] {
  const secrets = secretsByValue.get(value) ?? searchValue(value);
  secretsByValue.set(value, secrets);
  return secrets;
}

function searchValue(value: string): string[] {
  // Only the first line of a private key is found, and the others are as secret.
  const found = secretsInText(value);
  if (found.length > 0 && value.includes('PRIVATE KEY')) return [value, ...found];
  const credentials = CREDENTIALS_IN_VALUE.map((form) => value.match(form)?.[1]);
  return [...found, urlPassword(value), ...credentials].flatMap((secret) => secret ?? []);
}

/** A key in base64 can begin with a slash too, but has no dot. */
function isPath(value: string): boolean {
  return /^(~?\/|[A-Z]:\\).*\.\w+/.test(value);
}
