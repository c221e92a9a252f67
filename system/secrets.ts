// Keeps the values of secret variables out of what forks quotes and stores.
import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { orNull } from './errors.ts';

const SECRET_NAME =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|_PAT|_AUTH|_PASS)(_|$)/i;
/** Such a variable says where a secret is, or which one is meant. */
const REFERENCE_NAME = /_(PATH|FILE|DIR|SOCK|ID|NAME|URL)$|^GIT_CONFIG_KEY_/i;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@/;
/** Masking a short value, a number or a plain word such as `postgres` would garble ordinary text. */
const ORDINARY_VALUE = /^(.{0,7}|[\d.]+|[a-z]{0,15})$/;
const MASK = '*';
const CHUNK_BYTES = 2 ** 20;

export function maskSecrets(text: string, env: NodeJS.ProcessEnv): string {
  return secretMask(env)(text);
}

/** For many texts under one environment. */
export function secretMask(env: NodeJS.ProcessEnv): (text: string) => string {
  const secrets = secretsOf(env);
  return (text) =>
    secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK.repeat(secret.length)), text);
}

/** In place and at the same length, so that it needs no free space and readers keep their offsets. */
export function maskFile(path: string, env: NodeJS.ProcessEnv): void {
  const secrets = secretsOf(env).map((secret) => Buffer.from(secret));
  if (secrets.length === 0) return;
  const fd = orNull(() => openSync(path, 'r+'));
  if (fd === null) return;
  orNull(() => overwrite(fd, secrets));
  closeSync(fd);
}

function overwrite(fd: number, secrets: Buffer[]): void {
  // Chunks overlap, so that a secret on the border between two is seen whole.
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES + Math.max(...secrets.map(({ length }) => length)));
  for (let offset = 0; ; offset += CHUNK_BYTES) {
    const chunk = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset));
    for (const secret of secrets) {
      for (let at = chunk.indexOf(secret); at !== -1; at = chunk.indexOf(secret, at + 1)) {
        writeSync(fd, MASK.repeat(secret.length), offset + at);
      }
    }
    if (chunk.length < buffer.length) return;
  }
}

/** Longest first, since one may hold another. */
function secretsOf(env: NodeJS.ProcessEnv): string[] {
  const values = Object.entries(env).flatMap(([name, value = '']) => {
    const isSecret = SECRET_NAME.test(name) && !REFERENCE_NAME.test(name) && !isPath(value);
    // Line by line, because JSON and `set -x` each spell a line break in their own way.
    return isSecret ? value.split(/[\r\n]+/) : (value.match(URL_PASSWORD)?.[1] ?? []);
  });
  const secrets = values
    .map((value) => value.trim())
    .filter((value) => !ORDINARY_VALUE.test(value));
  const inJson = secrets.map((secret) => JSON.stringify(secret).slice(1, -1));
  return [...new Set([...secrets, ...inJson])].sort((a, b) => b.length - a.length);
}

/** A key in base64 can begin with a slash too, but has no dot. */
function isPath(value: string): boolean {
  return /^(~?\/|[A-Z]:\\).*\.\w+/.test(value);
}
