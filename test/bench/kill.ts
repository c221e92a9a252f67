// `kill.ts LABEL` has that runner kill a job, and prints the shapes of process that survive. It is
// a program of its own so that it can run in a pid namespace.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Shapes } from '../support/processes.ts';
import { ROOT } from '../support/project.ts';
import { Forks } from './runners/forks.ts';
import { PEERS } from './runners/peers.ts';

const SHAPES = ['plain', 'deaf', 'session', 'session orphan', 'session orphan no-env'];
/** Some runners return before their signals have had an effect. */
const GRACE_MS = 3000;

const Kind = [Forks, ...PEERS].find(({ label }) => label === process.argv[2]);
console.log(JSON.stringify(await Kind.use(survivingShapes)));

async function survivingShapes(runner) {
  const shapes = new Shapes(runner, SHAPES);
  // Each is a child of the job itself: `shapes.command` would take them all out of its session.
  const script = join(ROOT, 'test/support/shapes.pl');
  const play = (shape) =>
    `perl '${script}' '${shapes.folder}' '${shape}' ${shape} > /dev/null 2>&1 &`;
  runner.setTask(...SHAPES.map(play), 'exec sleep 600');
  try {
    const id = await runner.start();
    await shapes.ready();
    await runner.kill(id);
    await sleep(GRACE_MS);
    return shapes.surviving();
  } finally {
    await shapes.destroy();
  }
}
