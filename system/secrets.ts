// Keeps the values of secret variables out of what forks quotes and stores.
import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { orNull } from './errors.ts';
import { secretValues } from './secret-variables.ts';

const MASK = '*';
const CHUNK_BYTES = 2 ** 20;

export function maskSecrets(text: string, env: NodeJS.ProcessEnv): string {
  return secretMask(env)(text);
}

/** For many texts under one environment. */
export function secretMask(env: NodeJS.ProcessEnv): (text: string) => string {
  const secrets = secretValues(env);
  return (text) =>
    secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK.repeat(secret.length)), text);
}

/** In place and at the same length, so that it needs no free space and readers keep their offsets. */
export function maskFile(path: string, env: NodeJS.ProcessEnv): void {
  const secrets = secretValues(env).map((secret) => Buffer.from(secret));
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
