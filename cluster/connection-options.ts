import { readFileSync } from 'node:fs';
import type { Cluster } from '../registry/remote.ts';
import { ForksError, messageOf } from '../system/errors.ts';

/** Secrets come from the variables that Temporal's own command line reads. */
export function connectionOptions(cluster: Cluster, env: NodeJS.ProcessEnv) {
  const apiKey = env.TEMPORAL_API_KEY || undefined;
  const crt = pem('TEMPORAL_TLS_CLIENT_CERT', env);
  const key = pem('TEMPORAL_TLS_CLIENT_KEY', env);
  if (!crt !== !key) {
    throw badVariable('TEMPORAL_TLS_CLIENT_CERT_* and TEMPORAL_TLS_CLIENT_KEY_* need each other.');
  }
  const tls = {
    serverNameOverride: env.TEMPORAL_TLS_SERVER_NAME || undefined,
    serverRootCACertificate: pem('TEMPORAL_TLS_SERVER_CA_CERT', env),
    clientCertPair: crt && key ? { crt, key } : undefined,
  };
  const isAsked = cluster.tls || /^(1|true)$/i.test(env.TEMPORAL_TLS ?? '');
  const wantsTls = isAsked || apiKey !== undefined || Object.values(tls).some(Boolean);
  return { address: cluster.address, apiKey, tls: wantsTls && tls };
}

/** The text in `STEM_DATA`, or in the file that `STEM_PATH` names. */
function pem(stem: string, env: NodeJS.ProcessEnv): Buffer | undefined {
  const [data, path] = [env[`${stem}_DATA`], env[`${stem}_PATH`]];
  if (data && path) throw badVariable(`Both ${stem}_DATA and ${stem}_PATH are set.`);
  if (data) return Buffer.from(data);
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw badVariable(`${stem}_PATH names a file that cannot be read: ${messageOf(error)}`);
  }
}

function badVariable(message: string): ForksError {
  return new ForksError('bad_usage', message, 'Correct the variable, or unset it.');
}
