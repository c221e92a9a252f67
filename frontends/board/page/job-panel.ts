import type { JobView } from '../../../commands/views/job.ts';
import type { JobUpdate } from '../protocol.ts';
import { attentionList, type ShownAttention } from './attention.ts';
import { changesView } from './changes.ts';
import { follow } from './connection.ts';
import { type Child, fill, h, onChange, setText } from './dom.ts';
import type { ShownJob } from './job-row.ts';
import { Log } from './log.ts';
import { jobLink, killButton, problemNote, statusBadge } from './parts.ts';
import { checkReport, denials, facts, troubles } from './record.ts';

/** Everything about one job, over the rest of the page. */
export class JobPanel {
  readonly job: string;
  readonly #dialog: HTMLDialogElement;
  readonly #stop: () => void;
  readonly #status = h('span');
  readonly #origin = h('span', 'muted');
  readonly #kill: HTMLElement;
  readonly #failure = h('div');
  readonly #attention = attentionList();
  readonly #waitsFor = h('p', 'advice');
  readonly #siblings = h('p', 'muted');
  readonly #troubles = h('div', 'troubles');
  readonly #facts = h('dl', 'facts');
  readonly #answer = textSection('Answer', 'prose');
  readonly #note = textSection('Note', 'prose');
  readonly #check = textSection('Check', 'code');
  readonly #denials = textSection('Denied tool calls', 'code');
  readonly #brief = textSection('Brief', 'prose');
  readonly #diff = section('Diff');
  readonly #reloadDiff: () => void;
  readonly #log: Log;
  #record: JobView | null = null;

  constructor(job: string, onClose: () => void) {
    this.job = job;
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
      onClose();
    });
    document.body.append(this.#dialog);
    this.#dialog.showModal();
    this.#stop = follow<JobUpdate>(
      '/job',
      { job },
      {
        received: (update) => this.#receive(update),
        failed: (problem) => fill(this.#failure, problemNote(problem)),
      },
    );
  }

  close(): void {
    this.#dialog.close();
  }

  readonly #showSiblings = onChange((jobs: string[]) => {
    const links = jobs.flatMap((job) => [' ', job === this.job ? job : jobLink(job)]);
    fill(this.#siblings, ...(jobs.length > 1 ? ['Jobs of this fork:', ...links] : []));
  });

  /** @param row That of the job's fork. */
  update(attention: ShownAttention[], row: ShownJob | undefined): void {
    setText(this.#waitsFor, (row?.job === this.job && row.waits_for) || '');
    this.#showSiblings(row?.jobs ?? []);
    this.#attention.update(attention.filter(({ job }) => job === this.job));
    if (this.#record?.status === 'running') fill(this.#facts, ...facts(this.#record));
  }

  #layOut(): HTMLDialogElement {
    const close = h('button', { type: 'button', class: 'button', autofocus: '' }, 'Close');
    const title = h('div', 'title', h('h2', {}, this.job), this.#status, this.#origin);
    const body = h(
      'div',
      'panel-body',
      this.#failure,
      this.#attention.element,
      this.#waitsFor,
      this.#siblings,
      this.#troubles,
      this.#facts,
      this.#brief.element,
      this.#answer.element,
      this.#note.element,
      this.#check.element,
      this.#diff,
      this.#denials.element,
      section('Log', this.#log.element),
    );
    const dialog = h(
      'dialog',
      { 'aria-label': this.job },
      h('div', 'panel', h('header', 'spread', title, h('div', 'actions', this.#kill, close)), body),
    );
    close.addEventListener('click', () => dialog.close());
    // The panel fills the dialog, so only the backdrop is left to be hit.
    dialog.addEventListener('mousedown', ({ target }) => target === dialog && dialog.close());
    return dialog;
  }

  #receive(update: JobUpdate): void {
    switch (update.type) {
      case 'start':
        fill(this.#failure);
        this.#brief.update(update.brief);
        this.#log.restart(update.skips_early_log);
        break;
      case 'record':
        this.#show(update.job);
        this.#note.update(update.note);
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
    fill(this.#status, statusBadge(job.status));
    setText(this.#origin, [job.kind, job.base].filter(Boolean).join(' · '));
    fill(this.#troubles, ...troubles(job));
    fill(this.#facts, ...facts(job));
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
  });
  return { element, update };
}
