import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';

export const API_KEY = 'made-up-temporal-key';

/** Stands before the server as a hosted one does: it wants TLS, a client certificate and a key. */
export async function startGateway(t, { project, address }) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(project.root, name));
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost'.split(' ');
  const extensions = ['subjectAltName=DNS:localhost', 'basicConstraints=critical,CA:FALSE'];
  const added = extensions.flatMap((extension) => ['-addext', extension]);
  execFileSync('openssl', [...request, ...added, '-keyout', key, '-out', cert], { stdio: 'pipe' });

  const ignore = () => {};
  const dial = () => connect(`http://${address}`).on('error', ignore);
  let upstream = dial();
  const pem = { key: readFileSync(key), cert: readFileSync(cert), ca: readFileSync(cert) };
  const server = createSecureServer({ ...pem, requestCert: true, rejectUnauthorized: true });
  const sessions = [];
  server.on('session', (session) => sessions.push(session));
  server.on('stream', (stream, headers) => {
    stream.on('error', ignore);
    if (headers.authorization !== `Bearer ${API_KEY}`) {
      return stream.respond({ ':status': 401 }, { endStream: true });
    }
    // The server hangs up on a connection that is five minutes old.
    if (upstream.closed || upstream.destroyed) upstream = dial();
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', ignore);
    let trailers = {};
    call.on('trailers', (received) => {
      trailers = received;
    });
    call.on('response', (response) => {
      if (stream.destroyed) return;
      const isWhole = 'grpc-status' in response;
      stream.respond(response, { endStream: isWhole, waitForTrailers: !isWhole });
      if (!isWhole) call.pipe(stream);
    });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers));
    stream.on('close', () => call.close()).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const cut = () => {
    server.close();
    for (const session of [...sessions, upstream]) session.destroy();
  };
  t.after(cut);
  const env = {
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_TLS_SERVER_NAME: 'localhost',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: cert,
    TEMPORAL_TLS_CLIENT_CERT_PATH: cert,
    TEMPORAL_TLS_CLIENT_KEY_PATH: key,
  };
  return { via: `127.0.0.1:${server.address().port}`, env, cut };
}
