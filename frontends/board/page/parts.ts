// Small pieces that several views share.
import { plural } from '../../../system/text.ts';
import type { Action } from '../actions.ts';
import type { Problem } from '../protocol.ts';
import { post } from './connection.ts';
import { type Child, fill, h } from './dom.ts';

export function statusBadge(status: string): HTMLElement {
  return h('span', { class: 'status', 'data-state': status }, status);
}

export function jobLink(job: string): HTMLElement {
  return h('a', { class: 'job-name', href: `#${job}` }, job);
}

/** One of our own hints, with what it has in backticks set as code. */
export function withCode(text: string): Child[] {
  return text.split('`').map((part, index) => (index % 2 === 1 ? h('code', {}, part) : part));
}

export function problemNote({ message, hint }: Pick<Problem, 'message' | 'hint'>): HTMLElement {
  return h('p', { class: 'problem', role: 'alert' }, `${message} `, ...withCode(hint));
}

interface ButtonOptions {
  look?: 'primary' | 'danger';
  /** The label of a second press, for what cannot be undone. */
  confirm?: string;
}

/** A button that runs a command, and shows beside itself whatever went wrong. */
export function actionButton(
  label: string,
  action: Action,
  { look, confirm }: ButtonOptions = {},
): HTMLElement {
  const button = h('button', { type: 'button', class: `button ${look ?? ''}` }, label);
  const element = h('span', 'action', button);
  const outcome = h('span', 'outcome');
  element.append(outcome);

  button.addEventListener('blur', () => fill(button, label));
  button.addEventListener('click', async ({ detail: clicks }) => {
    // The second half of a double click must not confirm, or approve the request that has moved up.
    if (button.ariaDisabled || clicks > 1) return;
    if (confirm && button.textContent === label) return fill(button, confirm);
    // `disabled` would throw the keyboard's focus away.
    button.ariaDisabled = 'true';
    const reply = await post<{ survivors?: unknown[] }>('/action', action);
    const problem = reply.error ?? survivorsProblem(reply.data.survivors?.length ?? 0);
    fill(outcome, problem && problemNote(problem));
    button.ariaDisabled = null;
    fill(button, label);
  });
  return element;
}

export function killButton(job: string): HTMLElement {
  const action: Action = { command: 'kill', jobs: [job] };
  return actionButton('Kill', action, { look: 'danger', confirm: 'Confirm kill' });
}

function survivorsProblem(survivors: number) {
  if (survivors === 0) return null;
  return { message: `${plural(survivors, 'program')} would not end.`, hint: 'The job names them.' };
}
