// The relay's patience. Its supervisor's stall limit puts an end to it.
import { setTimeout as sleep } from 'node:timers/promises';
import { ForksError } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';

const PASSING_TROUBLES = ['temporal_unreachable', 'exchange_unreachable', 'lock_timeout'];
const RETRY_MS = 1000;
const LONGEST_NOTICE = 300;

/** @param report Hears of the first failure alone, since a report may pass for a sign of life. */
export async function despiteOutages<T>(
  work: () => Promise<T>,
  report: (notice: string) => void,
): Promise<T> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ForksError && PASSING_TROUBLES.includes(error.code))) throw error;
      if (isFirst) report(oneLine(error.message, LONGEST_NOTICE));
    }
    await sleep(RETRY_MS);
  }
}

/** There is no mirror to report in yet, so the supervisor reads standard error. */
export function beforeSending<T>(work: () => Promise<T>): Promise<T> {
  return despiteOutages(work, (notice) => process.stderr.write(`${notice}\n`));
}
