import type { LogEntry } from '../../../commands/views/log.ts';
import { h } from './dom.ts';
import { toolInput } from './format.ts';
import { withCode } from './parts.ts';

const MAX_ENTRIES = 1000;
const NEAR_END_PX = 40;

/** What the agent said and did. It follows the end, unless the reader has scrolled back. */
export class Log {
  readonly #list = h('ol', { class: 'log', tabindex: '0', 'aria-label': 'Log' });
  readonly #gap: HTMLElement;
  readonly element: HTMLElement;

  constructor(job: string) {
    this.#gap = h('p', 'muted', ...withCode(`Earlier entries: \`forks logs ${job}\``));
    this.element = h('div', {}, this.#gap, this.#list);
    this.restart(false);
  }

  restart(skipsEarlyEntries: boolean): void {
    this.#list.replaceChildren();
    this.#gap.hidden = !skipsEarlyEntries;
  }

  add(entries: LogEntry[]): void {
    const list = this.#list;
    const wasAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_END_PX;
    const items = entries.map(entryItem);
    list.append(...items);
    // The end of a tool's output is where it says what went wrong.
    for (const item of items.slice(-MAX_ENTRIES)) item.scrollTop = item.scrollHeight;
    while (list.childElementCount > MAX_ENTRIES) {
      list.firstElementChild?.remove();
      this.#gap.hidden = false;
    }
    if (wasAtEnd) list.scrollTop = list.scrollHeight;
  }
}

function entryItem({ type, tool, text, input, failed }: LogEntry): HTMLElement {
  return h(
    'li',
    { 'data-type': type, 'data-state': failed ? 'failed' : '' },
    tool && h('strong', {}, tool),
    h('span', {}, text ?? toolInput(input)),
  );
}
