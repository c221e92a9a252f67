import type { JobRow, Problem, RunUpdate, Summary } from '../protocol.ts';
import { answersCard } from './answers.ts';
import { attemptsCard } from './attempts.ts';
import { attentionList } from './attention.ts';
import { basesCard } from './bases.ts';
import { campaignCard } from './campaign.ts';
import { setClock } from './clock.ts';
import { follow, post, probe, UNREACHABLE } from './connection.ts';
import { fill, h } from './dom.ts';
import { foldedRows } from './forks.ts';
import { JobPanel } from './job-panel.ts';
import type { ShownJob } from './job-row.ts';
import { jobsCard } from './jobs.ts';
import { noteLabel } from './labels.ts';
import { masthead, showTitle } from './masthead.ts';
import { obstaclesCard, obstaclesOf } from './obstacles.ts';
import { periodOf } from './period.ts';
import { changesInOrder } from './reading.ts';
import { spendCard } from './spend.ts';

const TICK_MS = 1000;
/** A live board sends an update every two seconds. */
const SILENCE_MS = 6000;
const HIDDEN_POLL_MS = 5000;

const head = masthead();
const attention = attentionList();
const obstacles = obstaclesCard();
const campaign = campaignCard();
const spend = spendCard();
const bases = basesCard();
const jobs = jobsCard(readChanges);
const attempts = attemptsCard();
const answers = answersCard();
const main = h(
  'main',
  { hidden: '' },
  attention.element,
  obstacles.element,
  campaign.element,
  h('div', 'cards', spend.element, bases.element),
  jobs.element,
  attempts.element,
  answers.element,
);

const rows = new Map<string, JobRow>();
/** One for each fork. */
let shown: ShownJob[] = [];
let summary: Summary | null = null;
let problem: Problem | null = null;
let panel: JobPanel | null = null;
let lastOpened = '';

let heardAt = performance.now();
/** Whether the entry before this one in the history is the page without a job. */
let mayGoBack = false;

fill(document.body, head.element, main);
followRun();
showChosenJob();
addEventListener('hashchange', ({ oldURL }) => {
  mayGoBack = new URL(oldURL).hash === '';
  showChosenJob();
});
document.addEventListener('visibilitychange', () => {
  heardAt = performance.now();
});
setInterval(noticeSilence, TICK_MS);
setInterval(updateHiddenTitle, HIDDEN_POLL_MS);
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
        for (const row of update.changed) {
          rows.set(row.job, row);
          noteLabel(row);
        }
        setClock(update.now);
        heardAt = performance.now();
        summary = update.summary;
        shown = foldedRows([...rows.values()], summary);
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

/** A suspended board, or a stalled tunnel, leaves the stream open. */
function noticeSilence(): void {
  const isSilent = performance.now() - heardAt > SILENCE_MS;
  if (!isSilent || problem || document.visibilityState !== 'visible') return;
  problem = UNREACHABLE;
  draw();
}

async function updateHiddenTitle(): Promise<void> {
  if (document.visibilityState === 'visible' || !summary) return;
  const reply = await probe<{ count: number }>('/attention');
  showTitle(summary.title, reply.error ? null : reply.data.count);
}

function draw(): void {
  const undecided = obstaclesOf(shown, summary?.campaign ?? null);
  head.update({ summary, rows: shown, obstacles: undecided.length, problem });
  if (!summary) return;
  main.hidden = false;
  document.body.classList.toggle('stale', problem !== null);
  document.body.classList.toggle('read-only', !summary.may_act);
  const { payer } = summary;
  const items = summary.attention.map((item) => ({
    ...item,
    caveat: item.kind === 'auth' || item.kind === 'credit' ? payer : null,
  }));
  attention.update(items);
  obstacles.update(undecided);
  const { spent_usd, budget_usd } = summary.spend;
  campaign.update({ campaign: summary.campaign, spent_usd, budget_usd });
  spend.update({ spend: summary.spend, period: periodOf(shown) });
  bases.update(summary.bases);
  jobs.update(shown);
  attempts.update(shown);
  answers.update(shown);
  panel?.update({
    attention: items,
    row: shown.find((row) => row.jobs.includes(panel?.job ?? '')),
    changes: changesInOrder(shown),
    problem,
  });
}

/** Opens the change that was last open, or else the first. */
function readChanges(): void {
  const changes = changesInOrder(shown);
  const start = changes.find(({ jobs }) => jobs.includes(lastOpened)) ?? changes[0];
  if (!start) return;
  history.pushState(null, '', `#${start.job}`);
  mayGoBack = true;
  stepTo(start.job);
}

/** It adds nothing to the history, so that Back still closes the panel. */
function stepTo(job: string): void {
  history.replaceState(null, '', `#${job}`);
  showChosenJob();
  panel?.focusBody();
}

/** The address names the open job, so that Back closes it and a reload keeps it. */
function showChosenJob(): void {
  const job = location.hash.slice(1);
  if (panel?.job === job) return;
  panel?.close();
  panel = job ? new JobPanel(job, { closed: forget, stepTo }) : null;
  lastOpened = job || lastOpened;
  draw();
}

function forget(closed: JobPanel): void {
  if (panel !== closed) return;
  panel = null;
  if (location.hash !== '' && mayGoBack) history.back();
  else history.replaceState(null, '', location.search);
  // Following a link to a fragment takes the focus off it, so the dialog has none to give back.
  const row = jobs.element.querySelector<HTMLElement>(`a[href="#${CSS.escape(closed.job)}"]`);
  row?.focus({ preventScroll: true });
}
