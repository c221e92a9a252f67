// What must be in place before anything is sent. None of this loads the SDK.

import { createRequire } from 'node:module';
import type { Cluster } from '../registry/remote.ts';
import type { GivenSettings } from '../registry/settings.ts';
import { ForksError, orNull } from '../system/errors.ts';
import { packagePath } from '../system/package.ts';

const SDK_VERSION = '1.28';

export function clusterOf(settings: GivenSettings): Cluster {
  const { temporal: address, exchange } = settings;
  if (address === undefined || exchange === undefined) {
    throw new ForksError(
      'no_cluster',
      'Remote work needs a Temporal server and a git remote to exchange files through.',
      'Name them with `forks init --temporal HOST:PORT --exchange GIT_URL`.',
    );
  }
  assertNoSecret(exchange);
  return {
    address,
    exchange,
    namespace: settings.temporal_namespace ?? 'default',
    queue: settings.temporal_queue ?? 'forks',
    tls: settings.temporal_tls ?? false,
  };
}

/** The exchange's address is saved and shown, so it must not be a way in by itself. */
export function assertNoSecret(exchange: string | undefined): void {
  if (!/^(https?:\/\/[^/]*@|\w+:\/\/[^/]*:[^/]*@)/i.test(exchange ?? '')) return;
  throw new ForksError(
    'bad_usage',
    '--exchange has a login in it, which would be written to the run.',
    "Leave that out, and use SSH or one of git's credential helpers.",
  );
}

/** Returns the manifest of the first. */
export function assertInstalled(...parts: ('client' | 'worker')[]): string {
  const names = parts.map((part) => `@temporalio/${part}`);
  const { resolve } = createRequire(import.meta.url);
  const manifests = names.map((name) => orNull(() => resolve(`${name}/package.json`)));
  const [first] = manifests;
  if (first && !manifests.includes(null)) return first;
  const wanted = names.map((name) => `${name}@${SDK_VERSION}`).join(' ');
  throw new ForksError(
    'sdk_missing',
    'This needs the Temporal SDK, which is not installed with forks because of its size.',
    `If forks is installed globally, run \`npm install -g ${wanted}\`. ` +
      `Otherwise run \`npm install --no-save ${wanted}\` in ${packagePath('')}.`,
  );
}
