import { show } from '../../../../commands/show.ts';
import type { JobView } from '../../../../commands/views/job.ts';
import { quoteForShell } from '../../../../system/shell-quote.ts';
import { plural } from '../../../../system/text.ts';
import type { Fact, Page } from '../layout/page.ts';
import { fit, joined, type Text, toned } from '../layout/spans.ts';
import { count, dollars, duration, relative, shortCommit, UNKNOWN } from '../layout/units.ts';
import { addJobTitle, addSurvivors, landingText, verdictText } from './jobs.ts';
import { describeInput } from './logs.ts';
import { addFooter, addToolInput, addWarnings, defineView, MARKS, prose } from './parts.ts';

export const showView = defineView(show.output, (page, { job, omitted, next }) => {
  addJobTitle(page, job);
  page.say(job.reason_detail?.trimEnd(), '  ');
  page.gap().facts(factsOf(job), { indent: 2 });
  addWarnings(page.gap(), job.warnings);
  addSurvivors(page, job.survivors);

  for (const { request, tool, input } of job.approvals ?? []) {
    page.gap().say(['It asks to use ', toned('bold', tool)], MARKS.warning);
    addToolInput(page, input);
    page.line(['  ', toned('cyan', `forks approve ${job.job} ${quoteForShell(request)}`)]);
  }
  if (job.denials.length > 0) page.heading('Denied');
  for (const { tool, input, rule } of job.denials) {
    page.line(fit([MARKS.bad, toned('bold', tool), ' ', describeInput(input)], page.width));
    if (rule) page.say(toned('dim', `To allow it: --allowed-tools ${quoteForShell(rule)}`), '  ');
  }
  if (job.brief) page.heading('Brief').say(job.brief.trimEnd());
  if (job.output !== null) page.heading('Output').say(JSON.stringify(job.output, null, 2));
  else if (job.answer) page.heading('Answer').say(job.answer.trimEnd());
  if (job.files_changed?.length)
    page.heading('Files changed').say(job.files_changed.join('\n'), '  ');
  if (job.check) addCheck(page, job.check);
  if (job.review) {
    const { approve, reason } = job.review;
    page.heading('Review').say(approve ? 'Approved' : 'Vetoed', approve ? MARKS.good : MARKS.bad);
    page.say(reason.trimEnd(), '  ');
  }
  page.gap().say(prose(job.hint), toned('dim', 'Hint: '));
  addFooter(page, { omitted, next });
});

function addCheck(page: Page, check: NonNullable<JobView['check']>): void {
  const ending = check.ok ? 'passed' : `failed with exit code ${check.exit_code ?? UNKNOWN}`;
  page
    .heading('Check')
    .say([toned('cyan', check.command), ` ${ending}`], check.ok ? MARKS.good : MARKS.bad);
  page.say(check.output.trimEnd(), '  ');
}

function factsOf(job: JobView): Fact[] {
  const origin: Fact[] = [
    ['Kind', joined([job.kind ?? UNKNOWN, job.base !== job.name && job.base], ', from ')],
    ['Retry of', job.retry_of],
    ['Review of', job.review_of],
    ['Model', job.model],
    ['Sandbox', job.sandbox === true && 'yes'],
    ['Host', job.host ?? null],
    ['Time', timeText(job)],
  ];
  if (job.status === 'queued') return origin;
  return [
    ...origin,
    ['Doing', job.activity],
    ['Cost', costText(job)],
    ['Cache', cacheText(job)],
    ['Tokens', tokensText(job)],
    ['Process', processText(job)],
    ['Note', job.note],
    ['Worktree', job.worktree],
    ['Branch', job.branch],
    ['Work', landingText(job.landing)],
    ['Commit', job.head_at_launch && shortCommit(job.head_at_launch)],
    ['Session', job.session_id],
  ];
}

function timeText({ created_at, started_at, ended_at, heartbeat_at, status }: JobView): Text {
  if (ended_at) {
    const took = started_at && duration((Date.parse(ended_at) - Date.parse(started_at)) / 1000);
    return joined([took && `took ${took}`, `ended ${relative(ended_at)}`]);
  }
  if (status === 'queued') return created_at && `queued ${relative(created_at)}`;
  return joined([
    started_at && `started ${relative(started_at)}`,
    heartbeat_at && `last heartbeat ${relative(heartbeat_at)}`,
  ]);
}

function costText({ cost_usd: usd, cost_estimated: isEstimate, turns }: JobView): Text {
  return joined([
    usd === null ? UNKNOWN : `${dollars(usd)}${isEstimate ? ' (estimated)' : ''}`,
    turns !== null && plural(turns, 'turn'),
  ]);
}

function cacheText({ cache: { verdict, read_tokens: read, base_tokens: base } }: JobView): Text {
  const share = read !== null && base !== null && `read ${count(read)} of a ${count(base)} base`;
  return verdict && joined([verdictText(verdict), share]);
}

function tokensText({ usage }: JobView): Text {
  if (!usage) return UNKNOWN;
  return joined([
    `${count(usage.cache_read_tokens)} read`,
    `${count(usage.cache_write_tokens)} written`,
    `${count(usage.input_tokens)} uncached`,
    `${count(usage.output_tokens)} out`,
  ]);
}

function processText(job: JobView): Text {
  if (job.status === 'running') {
    return joined([
      `agent ${job.agent_pid ?? UNKNOWN}`,
      `supervisor ${job.supervisor_pid ?? UNKNOWN}`,
    ]);
  }
  if (!job.started_at) return null;
  return joined([
    job.signal ? `ended by ${job.signal}` : `exit code ${job.exit_code ?? UNKNOWN}`,
    job.api_error_status !== null && `API status ${job.api_error_status}`,
  ]);
}
