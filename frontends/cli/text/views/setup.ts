import { doctor } from '../../../../commands/doctor.ts';
import { init } from '../../../../commands/init.ts';
import { where } from '../../../../commands/where.ts';
import { flagName } from '../../../../registry/fields.ts';
import { plural } from '../../../../system/text.ts';
import type { Fact } from '../layout/page.ts';
import { joined, toned } from '../layout/spans.ts';
import { UNKNOWN } from '../layout/units.ts';
import { addLiveReport } from './live.ts';
import { addFooter, addWarnings, defineView, MARKS, prose, spoken } from './parts.ts';

export const whereView = defineView(where.output, (page, reply) => {
  page.facts([
    ['Agent', joined([toned('bold', reply.driver), `version ${reply.version ?? UNKNOWN}`])],
    ['Program', reply.binary],
    ['Found by', reply.found_by],
    ['Billing', spoken(reply.billing)],
    ['Folder', reply.cwd],
    ['Run', reply.run],
  ]);
  page.heading('Variables').facts([
    ['Dropped', reply.env.dropped.join(', ') || 'none'],
    ['Kept', reply.env.kept.join(', ') || 'none'],
  ]);
  addWarnings(page.gap(), reply.warnings);
  addFooter(page, reply);
});

export const doctorView = defineView(doctor.output, (page, { checks, live }) => {
  page.facts(
    checks.map(({ name, ok, detail, fix }) => [
      [markOf(ok), spoken(name)],
      joined(
        [ok ? toned('dim', detail) : detail, fix && [toned('bold', 'Fix: '), prose(fix)]],
        '\n',
      ),
    ]),
  );
  if (live) addLiveReport(page, live);
  const failedSteps = live?.steps.filter(({ ok }) => ok === false) ?? [];
  page.gap().say(conclusion([...checks, ...failedSteps]));
});

function markOf(ok: boolean | null) {
  if (ok === null) return MARKS.warning;
  return ok ? MARKS.good : MARKS.bad;
}

function conclusion(checks: { ok: boolean | null }[]): string {
  const count = (outcome: boolean | null) => checks.filter(({ ok }) => ok === outcome).length;
  if (count(false) > 0) return `${plural(count(false), 'check')} failed.`;
  return count(null) > 0
    ? `${plural(count(null), 'check')} gave no answer.`
    : 'Everything is ready.';
}

export const initView = defineView(init.output, (page, reply) => {
  page.say(`Saved the defaults of ${reply.run}`, MARKS.good);
  const settings = Object.entries(reply.settings).map(
    ([key, value]): Fact => [flagName(key), [value].flat().join(', ')],
  );
  page.gap().facts(settings, { indent: 2 });
  addWarnings(page.gap(), reply.warnings);
  addFooter(page, reply);
});
