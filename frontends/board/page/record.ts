import type { JobView } from '../../../commands/views/job.ts';
import { now } from './clock.ts';
import { type Child, h } from './dom.ts';
import { count, moment, runTime, tokens, toolInput, UNKNOWN, usd, words } from './format.ts';
import { statusBadge, withCode } from './parts.ts';

const SHORT_FACT_LENGTH = 20;

/** Why a job did not end well, what to do about that, and anything else that is amiss. */
export function troubles(job: JobView): Child[] {
  const reason = job.reason ?? (job.status === 'timeout' ? 'timeout' : null);
  const survivors = job.survivors.map(({ pid, name }) => `${name} (${pid})`).join(', ');
  return [
    reason &&
      h(
        'div',
        'problem',
        h('strong', {}, words(reason)),
        job.reason_detail && h('p', 'prose', job.reason_detail),
        job.hint && h('p', 'hint', ...withCode(job.hint)),
      ),
    survivors && h('p', 'problem', `Would not end: ${survivors}`),
    ...job.warnings.map((warning) => h('p', 'advice', warning)),
  ];
}

/** How its check and its reviewer judged it. `troubles` has the reason for a veto. */
export function verdicts({ check, review }: JobView): Child[] {
  const badge = (isGood: boolean | undefined, good: string, bad: string, none: string) =>
    isGood === undefined
      ? statusBadge('queued', none)
      : statusBadge(isGood ? 'ok' : 'failed', isGood ? good : bad);
  return [
    badge(check?.ok, 'Check passed', 'Check failed', 'No check has run'),
    badge(review?.approve, 'Approved', 'Vetoed', 'Not reviewed'),
    review?.approve && h('p', 'prose', review.reason),
  ];
}

export function facts(job: JobView): Child[] {
  const { usage, started_at: started } = job;
  const hasRun = job.status !== 'queued';
  const all: [string, string | false | null | undefined][] = [
    ['Cost', hasRun && usd(job.cost_usd, job.cost_estimated)],
    ['Time', runTime(job, now())],
    ['Turns', hasRun && (job.turns === null ? UNKNOWN : count(job.turns))],
    ['Exit', job.ended_at !== null && exitOf(job)],
    ['Cache', cacheOf(job)],
    ['Output', hasRun && usage && `${tokens(usage.output_tokens)} tokens`],
    ['Started', started && moment(Date.parse(started), now())],
    ['Model', job.model],
    ['Host', job.host],
    ['Branch', job.branch],
    ['Work', job.landing],
    ['Retry of', job.retry_of],
  ];
  return all.map(([label, value]) => value && fact(label, value));
}

function fact(label: string, value: string): HTMLElement {
  const width = value.length > SHORT_FACT_LENGTH ? 'wide' : '';
  return h('div', width, h('dt', {}, label), h('dd', {}, value));
}

export function denials(job: JobView): string {
  return job.denials.map(({ tool, input }) => `${tool}\n${toolInput(input)}`).join('\n\n');
}

export function checkReport({ check }: JobView): string | null {
  if (!check) return null;
  const verdict = `${check.ok ? 'Passed' : 'Failed'}, exit ${check.exit_code ?? UNKNOWN}`;
  return [`$ ${check.command}`, check.output.trimEnd(), verdict].filter(Boolean).join('\n');
}

function exitOf({ signal, exit_code: code }: JobView): string {
  return signal ?? String(code ?? UNKNOWN);
}

function cacheOf({ cache }: JobView): string | null {
  return cache.verdict && `${cache.verdict}, ${tokens(cache.read_tokens)} read`;
}
