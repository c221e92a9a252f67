import { setTimeout as sleep } from 'node:timers/promises';
import { Run } from '../registry/run.ts';
import { whereaboutsOf } from '../registry/whereabouts.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { neutralFolder } from './detach.ts';
import { supervisorVariables } from './environment.ts';
import { backOffMs, deathsInARow, Keeper } from './keeper.ts';
import { loadBuiltIns } from './plan/built-in.ts';
import { logFailure, Supervisor } from './supervise.ts';

const [runDir, ...fromPredecessor] = process.argv.slice(2);
if (runDir === undefined) throw new Error('Usage: supervisor.cjs RUN_FOLDER');

const run = new Run(runDir);
main()
  .catch((error: unknown) => logFailure(run, 'supervisor', error))
  .finally(() => process.exit());

async function main(): Promise<void> {
  const [deathsBefore = 0, startedS] = fromPredecessor.map(Number);
  const predecessor = startedS === undefined ? null : { deaths: deathsBefore, startedS };
  const deaths = deathsInARow(predecessor, monotonicSeconds());
  if (predecessor && !(await mayRestart(deaths))) return;
  // While a keeper waited, another run's folder may have taken the place of ours.
  if (predecessor && 'from' in whereaboutsOf(run, process.env)) return;

  // The shell that started us has added its own variables.
  const env = supervisorVariables(process.env);
  loadBuiltIns();
  const keeper = new Keeper(
    [run.dir, `${deaths}`, `${monotonicSeconds()}`],
    neutralFolder(run),
    env,
  );
  try {
    await new Supervisor(run, env).serve(keeper.name);
  } finally {
    await keeper.dismiss();
  }
}

async function mayRestart(deaths: number): Promise<boolean> {
  const pauseMs = backOffMs(deaths);
  const outcome = pauseMs === null ? 'The next command will adopt the jobs.' : 'Restarting.';
  logFailure(run, 'keeper', `The supervisor died (${deaths} in a row). ${outcome}`);
  if (pauseMs) await sleep(pauseMs);
  return pauseMs !== null;
}
