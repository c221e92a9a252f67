// What `send` and `approve` share.
import { driverNamed } from '../../drivers/catalog.ts';
import { type Message, postMessage, readReceipt, signReceipt } from '../../registry/mailbox.ts';
import { findUnfinished } from '../../registry/markers.ts';
import { nameOf } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { selectJob } from '../../registry/select.ts';
import { readSpec } from '../../registry/spec.ts';
import { ForksError } from '../../system/errors.ts';
import { removeIfPresent } from '../../system/files.ts';
import { Wake } from '../../system/wake.ts';
import { assertLocal } from '../launching/remote.ts';

/** Long enough for a job that was launched a moment ago to start. */
const PATIENCE_MS = 10_000;
const POLL_MS = 200;

export function steerableJob(run: Run, selector: string): string {
  const job = selectJob(run, selector, 'whole');
  const spec = findUnfinished(run, job) && readSpec(run, job);
  if (!spec) {
    const hint = `Use \`forks continue ${nameOf(job)}\`.`;
    throw new ForksError('not_running', `${job} has finished.`, hint);
  }
  assertLocal(run, job, 'take input while it works');
  const driver = driverNamed(spec.driver);
  if (driver.steering) return job;
  throw new ForksError(
    'unsupported',
    `${driver.title} takes no input while it works.`,
    continueHint(job),
  );
}

/** Returns once the agent has been given the message. If this throws, it never will be. */
export async function deliver(run: Run, job: string, message: Message): Promise<void> {
  if (!postMessage(run, job, message)) {
    throw new ForksError('already_answered', 'That request has its answer.', 'Use `forks wait`.');
  }
  const wake = new Wake([run.jobPath(job)]);
  const deadline = performance.now() + PATIENCE_MS;
  while (
    !readReceipt(run, job, message.id) &&
    findUnfinished(run, job) &&
    performance.now() < deadline
  ) {
    await wake.next(POLL_MS);
  }
  wake.close();

  const hasGivenUp = signReceipt(run, job, message.id, 'its agent is not running');
  if (hasGivenUp && findUnfinished(run, job)) {
    // A request without a message is open again. The receipt keeps this one from going out late.
    removeIfPresent(run.jobPath(job, `letter.${message.id}`));
    throw new ForksError(
      'not_delivered',
      `Nothing was delivered to ${job}: its agent is not running, or its supervisor is held up.`,
      'Try again once `forks list` shows the agent at work.',
    );
  }
  const refusal = readReceipt(run, job, message.id)?.refusal;
  if (refusal === null) return;
  throw new ForksError(
    'not_delivered',
    `Nothing was delivered to ${job}: ${refusal}.`,
    continueHint(job),
  );
}

export function continueHint(job: string): string {
  return `Once it has finished, use \`forks continue ${nameOf(job)}\`.`;
}
