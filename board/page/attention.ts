import type { Attention } from '../../commands/views/attention.ts';
import { type Child, h, keyedList, setText, type View } from './dom.ts';
import { words } from './format.ts';
import { actionButton, jobLink, killButton } from './parts.ts';

/** What somebody should act on, each with the buttons that deal with it. */
export function attentionList(): View<Attention[]> {
  const list = h('ul', { class: 'attention', 'aria-label': 'Needs attention' });
  return keyedList(list, keyOf, attentionItem);
}

/** A job's message may count seconds. Its buttons must not be replaced under the pointer for that. */
function keyOf({ kind, job, message }: Attention): string {
  return `${kind} ${job ?? message}`;
}

function attentionItem(item: Attention): View<Attention> {
  const message = h('p');
  const element = h(
    'li',
    {},
    h(
      'div',
      'what',
      h('p', 'subject', h('strong', {}, words(item.kind)), item.job && jobLink(item.job)),
      message,
    ),
    h('div', 'actions', ...buttonsFor(item)),
  );
  return { element, update: (latest) => setText(message, latest.message) };
}

function buttonsFor({ kind, job, next }: Attention): Child[] {
  if (job && (kind === 'stall' || kind === 'unresponsive')) return [killButton(job)];
  // A job that would be billed differently must be resumed from a shell with its own billing path.
  if (kind !== 'billing' && next?.startsWith('forks resume')) {
    return [actionButton('Resume', { command: 'resume' }, { look: 'primary' })];
  }
  return [next && h('code', {}, next)];
}
