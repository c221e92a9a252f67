// Small pieces that several views share.
import type { Problem } from '../protocol.ts';
import { type Child, h } from './dom.ts';
import { labelOf } from './labels.ts';

export function statusBadge(status: string, text = status): HTMLElement {
  return h('span', { class: 'status', 'data-state': status }, text);
}

export function jobLink(job: string, text = labelOf(job)): HTMLElement {
  return h('a', { class: 'job-name', href: `#${job}`, title: job }, text);
}

/** One of our own hints, with what it has in backticks set as code. */
export function withCode(text: string): Child[] {
  return text.split('`').map((part, index) => (index % 2 === 1 ? h('code', {}, part) : part));
}

export function problemNote({ message, hint }: Pick<Problem, 'message' | 'hint'>): HTMLElement {
  return h('p', { class: 'problem', role: 'alert' }, `${message} `, ...withCode(hint));
}
