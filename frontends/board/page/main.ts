import type { JobRow, Problem, RunUpdate, Summary } from '../protocol.ts';
import { attentionList } from './attention.ts';
import { basesCard } from './bases.ts';
import { setClock } from './clock.ts';
import { follow, post } from './connection.ts';
import { fill, h } from './dom.ts';
import { JobPanel } from './job-panel.ts';
import type { ShownJob } from './job-row.ts';
import { jobsCard } from './jobs.ts';
import { masthead } from './masthead.ts';
import { periodOf } from './period.ts';
import { spendCard } from './spend.ts';

const TICK_MS = 1000;

/** What a running job is shown as, by the kind of attention that it needs. */
const TROUBLED_STATES: Record<string, string> = {
  approval: 'waiting',
  stall: 'quiet',
  unresponsive: 'quiet',
};

const head = masthead();
const attention = attentionList();
const spend = spendCard();
const bases = basesCard();
const jobs = jobsCard();
const main = h(
  'main',
  { hidden: '' },
  attention.element,
  h('div', 'cards', spend.element, bases.element),
  jobs.element,
);

const rows = new Map<string, JobRow>();
let summary: Summary | null = null;
let problem: Problem | null = null;
let panel: JobPanel | null = null;

fill(document.body, head.element, main);
followRun();
showChosenJob();
addEventListener('hashchange', showChosenJob);
void tick();

function followRun(): void {
  let isFirst = true;
  follow<RunUpdate>(
    '/run',
    {},
    {
      opened() {
        isFirst = true;
      },
      received(update) {
        if (isFirst) rows.clear();
        isFirst = false;
        for (const job of update.removed) rows.delete(job);
        for (const row of update.changed) rows.set(row.job, row);
        setClock(update.now);
        summary = update.summary;
        problem = null;
        draw();
      },
      failed(latest) {
        problem = latest;
        draw();
      },
    },
  );
}

/** Moves the clocks on, and tells the run that somebody is looking. */
async function tick(): Promise<void> {
  if (document.visibilityState === 'visible') {
    if (!problem) draw();
    await post('/visible');
  }
  setTimeout(tick, TICK_MS);
}

function draw(): void {
  const shown = summary ? shownJobs(summary) : [];
  head.update({ summary, rows: shown, problem });
  if (!summary) return;
  main.hidden = false;
  document.body.classList.toggle('stale', problem !== null);
  document.body.classList.toggle('read-only', !summary.may_act);
  attention.update(summary.attention);
  spend.update({ spend: summary.spend, period: periodOf(shown) });
  bases.update(summary.bases);
  jobs.update(shown);
  panel?.update(summary.attention);
}

function shownJobs({ held, attention }: Summary): ShownJob[] {
  const states = new Map<string | null, string | undefined>([
    // The most urgent goes last, and so stays.
    ...attention.toReversed().map(({ job, kind }) => [job, TROUBLED_STATES[kind]] as const),
    ...held.map((job) => [job, 'held'] as const),
  ]);
  return [...rows.values()].map((row) => ({
    ...row,
    state: (row.ended_at === null && states.get(row.job)) || row.status,
  }));
}

/** The address names the open job, so that Back closes it and a reload keeps it. */
function showChosenJob(): void {
  const job = location.hash.slice(1);
  if (panel?.job === job) return;
  panel?.close();
  panel = job ? new JobPanel(job, () => forget(job)) : null;
  draw();
}

function forget(job: string): void {
  if (panel?.job !== job) return;
  panel = null;
  history.pushState(null, '', location.search);
  // Following a link to a fragment takes the focus off it, so the dialog has none to give back.
  const row = jobs.element.querySelector<HTMLElement>(`a[href="#${CSS.escape(job)}"]`);
  row?.focus({ preventScroll: true });
}
