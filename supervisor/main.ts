import { Run } from '../registry/run.ts';
import { logFailure, Supervisor } from './supervise.ts';

const [runDir] = process.argv.slice(2);
if (runDir === undefined) throw new Error('Usage: supervisor.cjs RUN_FOLDER');

const run = new Run(runDir);
new Supervisor(run, process.env)
  .serve()
  .catch((error: unknown) => logFailure(run, 'supervisor', error))
  .finally(() => process.exit());
