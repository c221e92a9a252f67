import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { scripted } from '../../simulator/model/script.ts';
import { destroy, look } from '../support/processes.ts';
import { createProject, filler, write } from '../support/project.ts';
import { until } from '../support/until.ts';

export const NAMESPACE = 'fleet';
export const API_KEY = 'made-up-temporal-key';
export const PATIENCE_MS = 180_000;

/** Writes a file, and then holds its second response open until the gate opens. */
export function writing(name, gate) {
  return scripted({ tools: [write(`${name}.txt`, `${name}\n`)] }, { text: `Wrote ${name}`, gate });
}

/** A project with a base named `api`, a real Temporal server and an empty exchange. */
export async function createFleet(t) {
  const fleet = { machines: [], server: null };
  // Before the project's own, which removes the folders.
  t.after(async () => {
    for (const machine of fleet.machines) await machine.close();
    await fleet.project?.forks(['kill', '--all']);
    fleet.server?.kill('SIGKILL');
  });
  const project = await createProject(t);
  project.env.NODE_PATH = process.env.NODE_PATH;
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const options = { env: project.env, stdio: 'ignore' };
  const where = ['--ip', '127.0.0.1', '--port', String(port), '--namespace', NAMESPACE];
  fleet.server = spawn('temporal', ['server', 'start-dev', '--headless', ...where], options);

  const exchange = join(project.root, 'exchange.git');
  project.git('init', '--quiet', '--bare', exchange);
  const flags = ['--temporal-namespace', NAMESPACE, '--exchange', exchange];
  await project.ok('init', '--temporal', address, ...flags);
  await project.ok('train', 'api', '--prompt', filler(30_000), '--wait');
  const describe = ['operator', 'namespace', 'describe', '-n', NAMESPACE, '--address', address];
  await until(() => spawnSync('temporal', describe, options).status === 0);

  const live = (job) => project.record(job, 'heartbeat')?.progress;
  return Object.assign(fleet, {
    project,
    address,
    exchange,
    live,
    fork: (name, prompt, ...given) =>
      project.ok('fork', 'api', name, '--remote', '--prompt', prompt, ...given),
    atGate: (job) => until(() => live(job)?.turns === 2 && live(job), PATIENCE_MS),
    addMachine(host, { via = address, env = {} } = {}) {
      const machine = new Machine(project, host, ['--temporal', via, ...flags], env);
      fleet.machines.push(machine);
      return machine;
    },
  });
}

/** A HOME and a clone of its own, in which a worker can be started. */
class Machine {
  constructor(project, host, flags, env) {
    this.project = project;
    this.host = host;
    this.flags = flags;
    this.home = join(project.root, host, 'home');
    this.repo = join(project.root, host, 'clone');
    this.env = { ...env, HOME: this.home };
    mkdirSync(this.home, { recursive: true });
    copyFileSync(join(project.home, '.gitconfig'), join(this.home, '.gitconfig'));
    project.git('clone', '--quiet', '--no-local', project.repo, this.repo);
  }

  async start() {
    const args = ['worker', ...this.flags, '--host', this.host, '--slots', '3'];
    this.worker = this.project.start(args, { cwd: this.repo, env: this.env });
    const { child, output } = this.worker;
    await until(() => output.stdout.includes('\n') || child.exitCode !== null, 180_000);
    if (!output.stdout.includes('"ok":true')) throw new Error(output.stdout + output.stderr);
  }

  stop(signal) {
    this.worker?.child.kill(signal);
    return this.worker?.done;
  }

  /** Everything that was started with this machine's HOME, the worker aside. */
  processes() {
    const isOwn = (pid) => environmentOf(pid).includes(`HOME=${this.home}`);
    const pids = readdirSync('/proc').map(Number).filter(Boolean);
    return pids
      .filter((pid) => pid !== this.worker?.child.pid && isOwn(pid))
      .flatMap((pid) => look(pid) ?? []);
  }

  jobProcesses() {
    const isOfJob = (variable) => variable.startsWith('FORKS_CHILD=');
    return this.processes().filter(({ pid }) => environmentOf(pid).some(isOfJob));
  }

  /** As a power cut would. */
  async close() {
    await this.stop('SIGKILL');
    while (this.processes().length > 0) await destroy(...this.processes());
  }

  guests() {
    const entries = readdirSync(join(this.repo, '.forks'));
    const inside = entries.flatMap((entry) => readdirSync(join(this.repo, '.forks', entry)));
    return inside.filter((name) => /\.\d+$/.test(name));
  }
}

export function environmentOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
  } catch {
    return [];
  }
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Stands before the server as a hosted one does: it wants TLS, a client certificate and a key. */
export async function startGateway(t, folder, address) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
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
