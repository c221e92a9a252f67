import { Run } from '../registry/run.ts';
import { loadJob } from '../supervisor/job/job.ts';
import { messageOf } from '../system/errors.ts';
import { Relay } from './relay.ts';

async function main([verb, runDir, job, budgetUsd]: string[]): Promise<void> {
  if (runDir === undefined || job === undefined) {
    throw new Error('Usage: relay.cjs send|recall RUN_FOLDER JOB [BUDGET_USD]');
  }
  const relay = new Relay(loadJob(new Run(runDir), job), process.env);
  if (verb === 'recall') return relay.recall();

  // The supervisor recalls the job afterwards, but not if the run's folder has been deleted.
  process.once('SIGTERM', () => void relay.cancel().finally(() => process.exit(1)));
  await relay.send(budgetUsd === undefined ? undefined : Number(budgetUsd));
}

main(process.argv.slice(2)).then(
  () => process.exit(0),
  (error: unknown) => process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1)),
);
