import { approve } from '../../../../commands/approve.ts';
import { type Ended, EndedSchema } from '../../../../commands/control/ending.ts';
import { expire } from '../../../../commands/expire.ts';
import { ping } from '../../../../commands/ping.ts';
import { renew } from '../../../../commands/renew.ts';
import { resume } from '../../../../commands/resume.ts';
import { send } from '../../../../commands/send.ts';
import { plural } from '../../../../system/text.ts';
import type { Page } from '../layout/page.ts';
import { joined, toned } from '../layout/spans.ts';
import { duration, relative, secondsUntil } from '../layout/units.ts';
import { addJobTable, addSurvivors } from './jobs.ts';
import { addAttention, addFooter, addWarnings, defineView, MARKS, prose, spoken } from './parts.ts';

export const killView = defineView(EndedSchema, (page, ended) => {
  if (ended.jobs.length === 0) page.say('No job was running or queued.');
  addEnded(page, ended);
});

export const expireView = defineView(expire.output, (page, { bases, ...ended }) => {
  if (bases.length === 0) page.say('There is no base to expire.');
  else page.say(['Expired ', toned('bold', bases.join(', ')), '. The records stay.'], MARKS.good);
  addEnded(page, ended);
});

export const resumeView = defineView(resume.output, (page, reply) => {
  const { released, resumed_jobs: resumed } = reply;
  const lifted = released.length > 0 && `Lifted the hold (${released.map(spoken).join(', ')}).`;
  if (!lifted && resumed === 0) page.say('Nothing was held.');
  else page.say(joined([lifted, `Resumed ${plural(resumed, 'job')}.`], ' '), MARKS.good);
  addAttention(page, reply.attention);
  addFooter(page, reply);
});

export const renewView = defineView(renew.output, (page, reply) => {
  const from = reply.deadline_at === null ? 'from its start' : 'left';
  page.say([toned('bold', reply.job), ` has ${duration(reply.remaining_s)} ${from}.`], MARKS.good);
  addFooter(page, reply);
});

export const sendView = defineView(send.output, (page, reply) => {
  page.say(['Sent the message to ', toned('bold', reply.job)], MARKS.good);
  addFooter(page, reply);
});

export const approveView = defineView(approve.output, (page, reply) => {
  page.say(
    [`${reply.allowed ? 'Allowed' : 'Denied'} the request of `, toned('bold', reply.job)],
    MARKS.good,
  );
  addFooter(page, reply);
});

export const pingView = defineView(ping.output, (page, { pings, jobs }) => {
  if (pings.length === 0) page.say('There is no base to ping.');
  for (const { base, action, reason, warm_until: warm, keep_warm_until: kept } of pings) {
    const facts = joined([
      action === 'skipped' ? 'skipped' : `sent a ${action === 'ping' ? 'ping' : 'revival'}`,
      warm && secondsUntil(warm) > 0 && `goes cold ${relative(warm)}`,
      kept && `pings stop ${relative(kept)}`,
    ]);
    page.say([toned('bold', base), '  ', facts], MARKS.neutral).say(prose(reason), '  ');
  }
  addJobTable(page.gap(), jobs);
});

function addEnded(page: Page, ended: Ended): void {
  const { jobs, snapshot, survivors } = ended;
  addJobTable(page.gap(), jobs);
  page.gap();
  for (const { job, warnings = [] } of jobs) {
    addWarnings(
      page,
      warnings.map((warning) => `${job}: ${warning}`),
    );
  }
  const where = jobs.some(({ host }) => host) ? ' on this machine' : '';
  if (snapshot.length > 0 && survivors.length === 0) {
    page.say(`No process is left${where}.`, MARKS.good);
  }
  addSurvivors(page, survivors);
  addAttention(page, ended.attention);
  addFooter(page, ended);
}
