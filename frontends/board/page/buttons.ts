// The buttons that run commands.
import { plural } from '../../../system/text.ts';
import type { Action } from '../actions.ts';
import { PATIENCE_MS } from '../patience.ts';
import { now } from './clock.ts';
import { post } from './connection.ts';
import { fill, h } from './dom.ts';
import { problemNote } from './parts.ts';
import { watchPlace } from './settled.ts';

const JUST_MOVED = 'This has just appeared or moved. Read it, then press again.';
const UNANSWERED = {
  message: 'The board has not answered.',
  hint: 'Unless it has already begun on this press, it will refuse it.',
};

export interface ActionReply {
  survivors?: unknown[];
  warnings?: string[];
  forks?: string[];
  jobs?: { job: string }[];
}

interface ButtonOptions {
  look?: 'primary' | 'danger';
  /** The label of a second press, for what spends or cannot be undone. */
  confirm?: string;
  /** Called when the command has succeeded. */
  done?(reply: ActionReply): void;
}

/** A button that runs a command, and shows below itself whatever went wrong. */
export function actionButton(
  label: string,
  action: Action | (() => Action),
  { look, confirm, done }: ButtonOptions = {},
): HTMLElement {
  const button = h('button', { type: 'button', class: `button ${look ?? ''}` }, label);
  const outcome = h('span', 'outcome');
  let isBusy = false;
  const mayClick = watchPlace(button, (isSettled) => {
    // `disabled` would throw the keyboard's focus away.
    button.ariaDisabled = isBusy || !isSettled ? 'true' : null;
  });

  async function send(): Promise<void> {
    isBusy = true;
    const timer = setTimeout(() => fill(outcome, problemNote(UNANSWERED)), PATIENCE_MS);
    const body = typeof action === 'function' ? action() : action;
    const reply = await post<ActionReply>('/action', body, { pressed_at: String(now()) });
    clearTimeout(timer);
    const problem = reply.error ?? survivorsProblem(reply.data.survivors?.length ?? 0);
    fill(outcome, problem && problemNote(problem));
    isBusy = false;
    fill(button, label);
    if (!reply.error) done?.(reply.data);
  }

  // It lies over the page, so that it moves nothing, and so it must be easy to put away.
  outcome.addEventListener('click', () => fill(outcome));
  button.addEventListener('blur', () => fill(button, label));
  // A key that is held down must not confirm.
  button.addEventListener('keydown', (event) => {
    if (event.repeat && event.key === 'Enter') event.preventDefault();
  });
  button.addEventListener('click', ({ detail: clicks }) => {
    // The second half of a double click must not confirm, or approve the request that has moved up.
    if (isBusy || clicks > 1) return;
    if (clicks === 1 && !mayClick()) return fill(outcome, h('span', 'advice', JUST_MOVED));
    fill(outcome);
    if (confirm && button.textContent === label) return fill(button, confirm);
    void send();
  });
  return h('span', 'action', button, outcome);
}

/** Presses an action's button for a key, if it is to be seen. */
export function press(action: HTMLElement): void {
  const button = action.querySelector('button');
  if (!button?.checkVisibility()) return;
  button.focus();
  button.click();
}

export function killButton(job: string): HTMLElement {
  const action: Action = { command: 'kill', jobs: [job] };
  return actionButton('Kill', action, { look: 'danger', confirm: 'Confirm kill' });
}

function survivorsProblem(survivors: number) {
  if (survivors === 0) return null;
  return { message: `${plural(survivors, 'program')} would not end.`, hint: 'The job names them.' };
}
