import { readIfPresent } from '../system/files.ts';
import { unlessDamaged } from '../system/records.ts';
import { oneLine } from '../system/text.ts';
import type { Run } from './run.ts';
import { jobsOf, readSpec, type Spec } from './spec.ts';

const MAX_TITLE_LENGTH = 72;
const MAX_VALUE_LENGTH = 50;
const MAX_LINE_LENGTH = 1000;

/** One line that says what a fork was asked to do, fit for the subject of a commit. */
export function taskTitle(run: Run, name: string): string {
  const spec = jobsOf(run, name)
    .flatMap((job) => unlessDamaged(() => readSpec(run, job)) ?? [])
    .findLast(({ kind }) => kind === 'fork');
  const brief = spec && readIfPresent(run.jobPath(spec.job, 'brief.md'));
  return titleOf(brief ?? '', spec?.task) || name;
}

/** The brief's first line. Where that would be alike for all tasks of a list, a field is added. */
export function titleOf(brief: string, task: Spec['task'] = {}): string {
  const line = plain(brief.match(/[^\s#].*/)?.[0] ?? '');
  const title = oneLine(line, MAX_TITLE_LENGTH).replace(/(?<!\.)[.:]$/, '');
  const values = Object.values(task)
    .filter((value) => typeof value === 'string' || typeof value === 'number')
    .map((value) => plain(String(value)))
    .filter(Boolean);
  const used = values.filter((value) => plain(brief).includes(value) || brief.includes(value));
  const [value] = used;
  if (value === undefined || used.some((text) => title.includes(text.slice(0, MAX_VALUE_LENGTH)))) {
    return title;
  }
  const label = oneLine(value, MAX_VALUE_LENGTH);
  return `${label}: ${oneLine(title, MAX_TITLE_LENGTH - label.length - ': '.length)}`;
}

function plain(text: string): string {
  return oneLine(text.slice(0, MAX_LINE_LENGTH).replace(/\p{Cc}/gu, ' '), MAX_LINE_LENGTH);
}
