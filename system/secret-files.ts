// Which files are secret: by their name, or by their content.
import { basename, sep } from 'node:path';
import { secretsInText } from './secret-text.ts';
import { secretValues } from './secret-variables.ts';

/** Where tools keep their logins, from the home folder. */
export const SECRETS_IN_HOME = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.docker', '.config/gcloud', '.config/gh'],
  ...['.netrc', '.git-credentials', '.config/git/credentials', '.pgpass', '.my.cnf'],
  ...['.npmrc', '.pypirc', '.cargo/credentials.toml', '.gem/credentials', '.claude.json'],
  ...['.vault-token', '.terraform.d/credentials.tfrc.json'],
];

const SECRET_PATHS = [
  /(^|\/)\.env(\.[^/]+)?$|\.env$|(^|\/)\.dev\.vars$/i,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/i,
  /(^|\/)([._]netrc|\.git-credentials|\.pgpass|\.pypirc|\.htpasswd|\.vault-token)$/i,
  /(^|\/)(\.credentials\.json|\.aws\/credentials|\.docker\/config\.json|\.kube\/config)$/i,
  /\.(key|p12|pfx|ppk|jks|keystore|tfstate|tfstate\.backup)$/i,
];
/** As in `.env.example`, which shows what to fill in. */
const TEMPLATE_NAME = /(^|[._-])(example|sample|template|dist|defaults?|schema)(\.|$)/i;

export function isSecretPath(path: string): boolean {
  const slashed = path.replaceAll(sep, '/');
  const isTemplate = /\benv\b/i.test(basename(path)) && TEMPLATE_NAME.test(basename(path));
  return !isTemplate && SECRET_PATHS.some((pattern) => pattern.test(slashed));
}

/** @param text The file's content, or a part of it. Null if it is not text. */
export type SecretFileTest = (path: string, text: string | null) => boolean;

/** A file is secret by its name, by a key or token in it, or by the value of a secret variable. */
export function secretFileTest(env: NodeJS.ProcessEnv): SecretFileTest {
  const values = secretValues(env);
  const holdsSecret = (path: string, text: string) =>
    values.some((value) => text.includes(value)) || secretsInText(text, path).length > 0;
  return (path, text) => isSecretPath(path) || (text !== null && holdsSecret(path, text));
}
