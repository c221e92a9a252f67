// `npm run test:cluster` runs the tests beside this file, with the SDK and server that it installs.
import { spawn, spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { scripted } from '../../simulator/model/script.ts';
import { createProject, filler, write } from '../support/project.ts';
import { until } from '../support/until.ts';
import { Machine } from './machine.ts';

export const NAMESPACE = 'fleet';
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
  const port = await getPort({ host: '127.0.0.1' });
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
    requestsOf: (name) =>
      project.world.charges.filter(({ prompt }) => prompt.includes(`${name}.txt`)),
    addMachine(host, { via = address, env = {} } = {}) {
      const machine = new Machine(project, host, ['--temporal', via, ...flags], env);
      fleet.machines.push(machine);
      return machine;
    },
  });
}

/** A fleet with one running worker, on the machine `east`. */
export async function fleetWithWorker(t) {
  const fleet = await createFleet(t);
  const east = fleet.addMachine('east');
  await east.start();
  return { ...fleet, east };
}

/** Runs a script at each push to the exchange. Returns a function that stops that. */
export function hookPushes(exchange, script, when = 'pre-receive') {
  const hook = join(exchange, 'hooks', when);
  writeFileSync(hook, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return () => rmSync(hook);
}
