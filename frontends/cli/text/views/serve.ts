import * as v from 'valibot';
import { usage } from '../../../../commands/usage.ts';
import { toned } from '../layout/spans.ts';
import { dollars } from '../layout/units.ts';
import { addFooter, defineView, MARKS } from './parts.ts';
import { addUsage } from './usage.ts';

/** Stated here because the demo's own schema lives with the simulator, which front ends leave alone. */
const DemoSchema = v.object({
  notice: v.string(),
  steps: v.array(v.object({ command: v.string(), summary: v.string() })),
  usage: usage.output,
  billed_usd: v.number(),
  next: v.nullable(v.string()),
});

export const boardView = defineView(v.object({ url: v.string() }), (page, { url }) => {
  page.say('The board is serving. Ctrl-C stops it.', MARKS.good);
  page.line(['  ', toned('cyan', url)]);
});

export const demoView = defineView(DemoSchema, (page, demo) => {
  page.say(toned('yellow', demo.notice));
  for (const { command, summary } of demo.steps) {
    page.gap().say(toned('cyan', command), toned('dim', '$ ')).say(summary, '  ');
  }
  page.heading('Simulated costs');
  addUsage(page, demo.usage);
  page.gap().say(`The simulated API billed ${dollars(demo.billed_usd)}. Nothing real was spent.`);
  addFooter(page, demo);
});
