import type { BaseRow } from '../protocol.ts';
import { now } from './clock.ts';
import { fill, h, keyedList, onChange, setText, setVariables, type View } from './dom.ts';
import { duration, tokens } from './format.ts';
import { statusBadge, withCode } from './parts.ts';

export function basesCard(): View<BaseRow[]> {
  const list = keyedList(h('ul', 'bases'), ({ base }: BaseRow) => base, baseItem);
  const empty = h('p', 'empty', ...withCode('No base yet. Start with `forks train NAME`.'));
  return {
    element: h('section', 'card', h('h2', {}, 'Bases'), list.element, empty),
    update(bases) {
      list.update(bases);
      empty.hidden = bases.length > 0;
    },
  };
}

function baseItem(): View<BaseRow> {
  const heading = h('span', 'base-heading');
  const countdown = h('span', 'countdown');
  const gauge = h('div', 'gauge');
  const notes = h('div');
  const element = h('li', {}, h('div', 'spread', heading, countdown), gauge, notes);

  const describe = onChange((base: BaseRow) => {
    const state = base.status === 'ready' ? base.state : base.status;
    const size = base.tokens !== null && `${tokens(base.tokens)} tokens`;
    const due = base.retrain_due ? 'Retrain' : 'Rebase';
    gauge.dataset.state = state;
    fill(heading, h('strong', {}, base.base), statusBadge(state));
    fill(
      notes,
      h('p', 'muted', [size, base.model ?? base.driver].filter(Boolean).join(' · ')),
      base.reasons.length > 0 && h('p', 'advice', `${due} due: ${base.reasons.join('; ')}`),
    );
  });

  return {
    element,
    update(base) {
      describe(base);
      const { leftMs, share } = warmthLeft(base);
      setText(countdown, leftMs > 0 ? `${duration(leftMs)} left` : '');
      setVariables(gauge, { share });
    },
  };
}

function warmthLeft({ status, warm_since: since, warm_until: until }: BaseRow) {
  if (status === 'expired' || since === null || until === null) return { leftMs: 0, share: 0 };
  const leftMs = Math.max(0, Date.parse(until) - now());
  return { leftMs, share: Math.min(1, leftMs / (Date.parse(until) - Date.parse(since))) };
}
