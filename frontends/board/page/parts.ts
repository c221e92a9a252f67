// Small pieces that several views share.
import { plural } from '../../../system/text.ts';
import type { Action } from '../actions.ts';
import type { Problem } from '../protocol.ts';
import { post } from './connection.ts';
import { type Child, fill, h } from './dom.ts';
import { watchPlace } from './settled.ts';

const JUST_MOVED = 'This has just appeared or moved. Read it, then press again.';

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

  let isBusy = false;
  const mayClick = watchPlace(button, (isSettled) => {
    // `disabled` would throw the keyboard's focus away.
    button.ariaDisabled = isBusy || !isSettled ? 'true' : null;
  });
  button.addEventListener('blur', () => fill(button, label));
  button.addEventListener('click', async ({ detail: clicks }) => {
    // The second half of a double click must not confirm, or approve the request that has moved up.
    if (isBusy || clicks > 1) return;
    if (clicks === 1 && !mayClick()) return fill(outcome, h('span', 'advice', JUST_MOVED));
    if (confirm && button.textContent === label) return fill(button, confirm);
    isBusy = true;
    const reply = await post<{ survivors?: unknown[] }>('/action', action);
    const problem = reply.error ?? survivorsProblem(reply.data.survivors?.length ?? 0);
    fill(outcome, problem && problemNote(problem));
    isBusy = false;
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
