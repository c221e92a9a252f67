import { someOf } from '../../../system/text.ts';
import { type ActionReply, actionButton, press } from './buttons.ts';
import { fill, h } from './dom.ts';
import type { ShownJob } from './job-row.ts';
import { withCode } from './parts.ts';

/** By fork. A comment that is not sent outlasts its panel. */
const drafts = new Map<string, string>();

/** What a person can do with a finished fork: drop it, or send it a comment as a `continue`. */
export function decisionBar(name: string) {
  const news = h('p', { class: 'advice', 'aria-live': 'polite' });
  const tell = (lead: string, { warnings = [] }: ActionReply) =>
    fill(news, ...withCode([lead, ...warnings].join(' ')));

  const comment = h('textarea', {
    rows: '1',
    placeholder: 'Comment (c). Ctrl+Enter sends',
    'aria-label': 'Comment',
  });
  comment.value = drafts.get(name) ?? '';
  comment.addEventListener('input', () => drafts.set(name, comment.value));

  const send = actionButton('Send', () => ({ command: 'continue', name, prompt: comment.value }), {
    confirm: 'Confirm continue',
    done(reply) {
      comment.value = '';
      drafts.delete(name);
      tell(`Sent as ${reply.jobs?.[0]?.job}.`, reply);
    },
  });
  const drop = actionButton(
    'Drop',
    { command: 'drop', names: [name], undo: false },
    {
      look: 'danger',
      confirm: 'Confirm drop',
      done: (reply) => tell(`Dropped ${someOf(reply.forks ?? [name])}.`, reply),
    },
  );
  const undo = actionButton(
    'Undo drop',
    { command: 'drop', names: [name], undo: true },
    { done: (reply) => tell('', reply) },
  );
  const controls = h('div', 'controls', comment, h('div', 'actions', send, drop, undo));
  const element = h('footer', { class: 'decisions', hidden: '' }, news, controls);

  return {
    element,
    keys: { c: () => comment.focus(), d: () => press(drop), u: () => press(undo) },
    send: () => press(send),
    update(row: ShownJob | undefined) {
      element.hidden = row?.kind !== 'fork' && row?.kind !== 'continue';
      controls.hidden = !row?.ended_at;
      drop.hidden = row?.is_dropped ?? true;
      undo.hidden = !drop.hidden;
    },
  };
}
