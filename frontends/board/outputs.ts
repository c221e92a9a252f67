// What a job's setup and check printed. Its record has only the end, and does not say so.

import type { OpenRun } from '../../commands/core/open-run.ts';
import type { JobView } from '../../commands/views/job.ts';
import type { Run } from '../../registry/run.ts';
import { readTail, statIfPresent } from '../../system/files.ts';
import { QUOTED_BYTES } from '../../system/programs/step.ts';
import { maskSecrets } from '../../system/secrets.ts';
import { readable } from './readable.ts';

const MAX_OUTPUT_BYTES = 100_000;
/** A record's quote is trimmed, so one that was cut can be a little short of the limit. */
const NEARLY_FULL_BYTES = 0.9 * QUOTED_BYTES;
/** What comes before the quote in the detail of a failed command. */
const HOW_IT_ENDED = /^`.*?` (exited with code \d+|was ended by \w+|has gone)\. /s;
/** What forks has added to a check's output. */
const OWN_NOTE = /\n\[forks: [^\n]*\]$/;

/** Why a job ended badly, with a mark where the output that it quotes is cut. */
export function detailOf(run: Run, { job, reason, reason_detail: detail }: JobView): string | null {
  const lead = detail?.match(HOW_IT_ENDED)?.[0];
  if (!detail || !lead) return detail;
  const steps = reason === 'check_failed' ? ['check'] : ['setup_again', 'setup'];
  const file = steps.map((step) => statIfPresent(run.jobPath(job, `${step}.out`))).find(Boolean);
  const quote = detail.slice(lead.length);
  const isCut = file ? file.size > QUOTED_BYTES : isNearlyFull(quote);
  return isCut ? `${lead}[…] ${quote}` : detail;
}

export function checkOutput(opened: OpenRun, view: JobView, quote: string): string {
  const output = stepOutput(opened, view.review_of ?? view.job, 'check');
  if (output !== null) return output.trimEnd() + (quote.match(OWN_NOTE)?.[0] ?? '');
  const mark = isNearlyFull(quote) ? '[Cut short: only the end was kept.]\n' : '';
  return mark + readable(quote);
}

/** Null if the step did not run on this machine. */
export function stepOutput(opened: OpenRun, job: string, step: 'setup' | 'check'): string | null {
  const path = opened.run.jobPath(job, `${step}.out`);
  const file = statIfPresent(path);
  if (!file) return null;
  const text = readable(maskSecrets(readTail(path, MAX_OUTPUT_BYTES), opened.context.env));
  if (file.size <= MAX_OUTPUT_BYTES) return text;
  return `[Cut short: \`${opened.next(`logs ${job} --step ${step}`)}\` has the start.]\n${text}`;
}

function isNearlyFull(quote: string): boolean {
  return Buffer.byteLength(quote) > NEARLY_FULL_BYTES;
}
