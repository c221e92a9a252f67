import type { Attention } from '../../../commands/views/attention.ts';
import { actionButton, killButton } from './buttons.ts';
import { type Child, h, keyedList, setText, type View } from './dom.ts';
import { count, toolInput, unmasked, words } from './format.ts';
import { jobLink } from './parts.ts';

const SHORT_INPUT = { characters: 400, lines: 10 };

export interface ShownAttention extends Attention {
  /** What its button would do, where that is not plain. */
  caveat?: string | null;
}

/** What somebody should act on, each with the buttons that deal with it. */
export function attentionList(): View<ShownAttention[]> {
  const list = h('ul', { class: 'attention', 'aria-label': 'Needs attention' });
  return keyedList(list, keyOf, attentionItem);
}

/** A job's message may count seconds. Its buttons must not be replaced under the pointer for that. */
function keyOf({ kind, job, message, request }: Attention): string {
  return `${kind} ${job ?? message} ${request}`;
}

function attentionItem(item: ShownAttention): View<ShownAttention> {
  const caveat = h('p', 'muted');
  const message = h('p');
  const isApproval = item.kind === 'approval';
  const subject = h(
    'p',
    'subject',
    h('strong', {}, words(item.kind)),
    item.job && jobLink(item.job),
    isApproval && unmasked(`asks to use ${item.tool}`),
  );
  const element = h(
    'li',
    {},
    h('div', 'what', subject, ...(isApproval ? wholeInput(item) : [message, caveat])),
    h('div', 'actions', ...buttonsFor(item)),
  );
  return {
    element,
    update(latest) {
      setText(message, latest.message);
      setText(caveat, latest.caveat ?? '');
    },
  };
}

/** Some systems hide scroll bars, so a long input says that there is more of it. */
function wholeInput({ input }: Attention): Child[] {
  const text = unmasked(toolInput(input));
  const isLong =
    text.length > SHORT_INPUT.characters || text.split('\n').length > SHORT_INPUT.lines;
  return [
    h('pre', { class: 'block code', tabindex: '0' }, text),
    isLong && h('p', 'advice', `${count(text.length)} characters: read to the end first.`),
  ];
}

function buttonsFor({ kind, job, next, request }: Attention): Child[] {
  if (job && request) {
    const answer = { command: 'approve', job, request } as const;
    return [
      actionButton('Approve', { ...answer, deny: false }, { look: 'primary' }),
      actionButton('Deny', { ...answer, deny: true }),
    ];
  }
  if (job && (kind === 'stall' || kind === 'unresponsive')) return [killButton(job)];
  // A job that would be billed differently must be resumed from a shell with its own billing path.
  if (kind !== 'billing' && next?.startsWith('forks resume')) {
    return [actionButton('Resume', { command: 'resume' }, { look: 'primary' })];
  }
  return [next && h('code', {}, next)];
}
