import type { JobView } from '../../../commands/views/job.ts';
import type { JobUpdate, Problem } from '../protocol.ts';
import { attentionList, type ShownAttention } from './attention.ts';
import { killButton } from './buttons.ts';
import { changesView } from './changes.ts';
import { follow } from './connection.ts';
import { decisionBar } from './decisions.ts';
import { type Child, fill, h, onChange, setText } from './dom.ts';
import type { ShownJob } from './job-row.ts';
import { labelOf } from './labels.ts';
import { Log } from './log.ts';
import { jobLink, problemNote, statusBadge } from './parts.ts';
import { stepper } from './reading.ts';
import { checkReport, denials, facts, troubles, verdicts } from './record.ts';

/** What the rest of the page knows. A finished job's own stream has ended, and tells none of it. */
interface PageState {
  attention: ShownAttention[];
  /** That of the job's fork. */
  row: ShownJob | undefined;
  changes: ShownJob[];
  problem: Problem | null;
}

interface PanelListener {
  closed(panel: JobPanel): void;
  stepTo(job: string): void;
}

/** Everything about one job, over the rest of the page. */
export class JobPanel {
  readonly job: string;
  readonly #dialog: HTMLDialogElement;
  readonly #stop: () => void;
  readonly #body = h('div', { class: 'panel-body', tabindex: '-1' });
  readonly #title = h('h2');
  readonly #stepper: ReturnType<typeof stepper>;
  readonly #decisions: ReturnType<typeof decisionBar>;
  readonly #status = h('span');
  readonly #origin = h('span', 'muted');
  readonly #kill: HTMLElement;
  readonly #failure = h('div');
  readonly #attention = attentionList();
  readonly #waitsFor = h('p', 'advice');
  readonly #siblings = h('p', 'muted');
  readonly #troubles = h('div', 'troubles');
  readonly #verdicts = h('div', 'verdicts');
  readonly #facts = h('dl', 'facts');
  readonly #answer = textSection('Answer', 'prose');
  readonly #note = textSection('Note', 'prose');
  readonly #setup = textSection('Setup', 'code');
  readonly #check = textSection('Check', 'code');
  readonly #denials = textSection('Denied tool calls', 'code');
  readonly #brief = textSection('Brief', 'prose');
  readonly #ownBrief = textSection('Brief of this job', 'prose');
  readonly #diff = section('Diff');
  readonly #reloadDiff: () => void;
  readonly #log: Log;
  #record: JobView | null = null;
  #page: PageState = { attention: [], row: undefined, changes: [], problem: null };
  #streamProblem: Problem | null = null;

  constructor(job: string, listener: PanelListener) {
    this.job = job;
    this.#stepper = stepper(job, listener.stepTo);
    this.#decisions = decisionBar(job.replace(/\.\d+$/, ''));
    this.#log = new Log(job);
    const changes = changesView(job);
    this.#reloadDiff = changes.reload;
    this.#diff.append(changes.element);
    this.#diff.hidden = true;
    this.#kill = killButton(job);
    this.#kill.hidden = true;
    this.#dialog = this.#layOut();
    this.#dialog.addEventListener('close', () => {
      this.#stop();
      this.#dialog.remove();
      document.removeEventListener('keydown', this.#onKey);
      listener.closed(this);
    });
    // Not on the dialog, which loses the focus when a pressed button is hidden.
    document.addEventListener('keydown', this.#onKey);
    document.body.append(this.#dialog);
    this.#dialog.showModal();
    this.#stop = follow<JobUpdate>(
      '/job',
      { job },
      {
        received: (update) => this.#receive(update),
        failed: (problem) => {
          this.#streamProblem = problem;
          this.#draw();
        },
      },
    );
  }

  close(): void {
    this.#dialog.close();
  }

  /** So that the keys which scroll work at once. */
  focusBody(): void {
    this.#body.focus();
  }

  readonly #onKey = (event: KeyboardEvent) => {
    const { key, target } = event;
    if (!this.#dialog.open || event.defaultPrevented) return;
    const isTyping = target instanceof HTMLTextAreaElement;
    const keys: Record<string, () => void> = isTyping
      ? { Escape: () => this.focusBody() }
      : { ...this.#stepper.keys, ...this.#decisions.keys };
    const chords: typeof keys = { Enter: this.#decisions.send };
    const act = (event.ctrlKey || event.metaKey || event.altKey ? chords : keys)[key];
    if (!act) return;
    event.preventDefault();
    // A key that is held down must not confirm.
    if (!event.repeat) act();
  };

  readonly #showProblem = onChange((problem: Problem | null) =>
    fill(this.#failure, problem && problemNote(problem)),
  );

  readonly #showFacts = onChange((job: JobView) => fill(this.#facts, ...facts(job)));

  readonly #showSiblings = onChange((jobs: string[]) => {
    const links = jobs.flatMap((job) => [' ', job === this.job ? job : jobLink(job, job)]);
    fill(this.#siblings, ...(jobs.length > 1 ? ['Jobs of this fork:', ...links] : []));
  });

  update(page: PageState): void {
    const { attention, row, changes } = page;
    this.#page = page;
    setText(this.#title, labelOf(this.job));
    setText(this.#waitsFor, (row?.job === this.job && row.waits_for) || '');
    this.#showSiblings(row?.jobs ?? []);
    this.#attention.update(attention.filter(({ job }) => job === this.job));
    this.#stepper.update(changes);
    this.#decisions.update(row);
    this.#draw();
  }

  /** What depends on both the job's record and the page. */
  #draw(): void {
    const { row, problem } = this.#page;
    const job = this.#record;
    this.#showProblem(problem ?? this.#streamProblem);
    const latest = row?.job === this.job ? row : undefined;
    const badge = job && statusBadge(latest && !job.ended_at ? latest.state : job.status);
    fill(this.#status, problem ? statusBadge('failed', 'Not live') : badge);
    if (!job) return;
    const landing = latest?.landing ?? null;
    const id = labelOf(this.job) !== this.job && this.job;
    const standing = row?.is_dropped ? 'dropped' : landing;
    setText(this.#origin, [id, job.kind, job.base, standing].filter(Boolean).join(' · '));
    // Only a running job's facts change with the clock.
    if (job.status === 'running') fill(this.#facts, ...facts(job));
    else this.#showFacts({ ...job, landing });
  }

  #layOut(): HTMLDialogElement {
    const close = h('button', { type: 'button', class: 'button', autofocus: '' }, 'Close');
    const title = h('div', 'title', this.#title, this.#status, this.#origin);
    const actions = h('div', 'actions', this.#stepper.element, this.#kill, close);
    this.#body.append(
      this.#failure,
      this.#attention.element,
      this.#waitsFor,
      this.#siblings,
      this.#troubles,
      this.#verdicts,
      this.#brief.element,
      this.#answer.element,
      this.#note.element,
      this.#diff,
      this.#setup.element,
      this.#check.element,
      this.#facts,
      this.#ownBrief.element,
      this.#denials.element,
      section('Log', this.#log.element),
    );
    const dialog = h(
      'dialog',
      { 'aria-label': this.job },
      h('div', 'panel', h('header', 'spread', title, actions), this.#body, this.#decisions.element),
    );
    close.addEventListener('click', () => dialog.close());
    // The panel fills the dialog, so only the backdrop is left to be hit.
    dialog.addEventListener('mousedown', ({ target }) => target === dialog && dialog.close());
    return dialog;
  }

  #receive(update: JobUpdate): void {
    switch (update.type) {
      case 'start':
        this.#streamProblem = null;
        this.#brief.update(update.brief);
        this.#ownBrief.update(update.own_brief);
        this.#log.restart(update.skips_early_log);
        break;
      case 'record':
        this.#show(update.job);
        this.#note.update(update.note);
        this.#setup.update(update.setup);
        break;
      case 'log':
        this.#log.add(update.entries);
        break;
      case 'end':
        this.#stop();
    }
  }

  #show(job: JobView): void {
    const hasMovedOn = job.status !== this.#record?.status || job.turns !== this.#record.turns;
    if (job.branch && hasMovedOn) this.#reloadDiff();
    this.#record = job;
    this.#diff.hidden = !job.branch;
    this.#kill.hidden = job.ended_at !== null;
    fill(this.#troubles, ...troubles(job));
    fill(this.#verdicts, ...(job.branch && job.ended_at ? verdicts(job) : []));
    this.#draw();
    this.#answer.update(job.answer);
    this.#check.update(checkReport(job));
    this.#denials.update(denials(job));
  }
}

function section(title: string, ...content: Child[]): HTMLElement {
  return h('details', { open: '' }, h('summary', {}, title), ...content);
}

/** Hidden while it has no text. */
function textSection(title: string, look: 'prose' | 'code') {
  const block = h('pre', { class: `block ${look}`, tabindex: '0' });
  const element = section(title, block);
  element.hidden = true;
  const update = onChange((text: string | null) => {
    element.hidden = !text;
    fill(block, text);
    // The end of a command's output is where it says what went wrong.
    if (look === 'code') block.scrollTop = block.scrollHeight;
  });
  return { element, update };
}
