import { plural } from '../../../system/text.ts';
import type { Spend } from '../protocol.ts';
import { type Child, fill, h, onChange, setVariables, svg, type View } from './dom.ts';
import { count, usd } from './format.ts';
import { axisOf, type Period } from './period.ts';

const NEAR_BUDGET_SHARE = 0.8;

export function spendCard(): View<{ spend: Spend; period: Period | null }> {
  const figures = h('dl', 'figures');
  const chart = h('div', 'chart');
  const drawFigures = onChange((spend: Spend) => fill(figures, ...figuresOf(spend)));
  return {
    element: h('section', { class: 'card spend', 'aria-label': 'Spend' }, figures, chart),
    update({ spend, period }) {
      drawFigures(spend);
      fill(chart, ...(period ? chartOf(spend, period) : []));
    },
  };
}

function figuresOf(spend: Spend): Child[] {
  const { spent_usd: spent, budget_usd: budget, saved_usd: saved, cache } = spend;
  const forks = cache.hit + cache.partial + cache.miss;
  const caveats = [
    budget === null ? 'no budget' : `of ${usd(budget)}`,
    spend.estimated_usd > 0 && `${usd(spend.estimated_usd)} estimated`,
    spend.unpriced_jobs > 0 && `${plural(spend.unpriced_jobs, 'job')} unpriced`,
  ];
  return [
    figure(
      'Spent',
      usd(spent, spend.estimated_usd > 0),
      caveats.filter(Boolean).join(' · '),
      budgetState(spent ?? 0, budget),
    ),
    figure('Saved', usd(saved), 'against cold starts', saved !== null && saved > 0 ? 'ok' : ''),
    figure(
      'Cache hits',
      forks === 0 ? '–' : `${Math.floor((100 * cache.hit) / forks)}%`,
      `${count(cache.hit)} of ${count(forks)} ${forks === 1 ? 'fork' : 'forks'}`,
    ),
  ];
}

function budgetState(spent: number, budget: number | null): string {
  if (budget === null || spent < budget * NEAR_BUDGET_SHARE) return '';
  return spent < budget ? 'near-budget' : 'over-budget';
}

function figure(label: string, value: string, note: string, state = ''): HTMLElement {
  return h(
    'div',
    {},
    h('dt', {}, label),
    h('dd', { class: 'figure', 'data-state': state }, value),
    h('dd', 'muted', note),
  );
}

/** A step for each booking, and a last one for what running jobs have reported. */
function chartOf(
  { history, spent_usd: spent, budget_usd: budget }: Spend,
  period: Period,
): Child[] {
  if (spent === null) return [];
  const ceiling = Math.max(spent, budget ?? 0) || 1;
  const x = (time: number) => (100 * (time - period.from)) / (period.to - period.from);
  const y = (amount: number) => 100 - (100 * amount) / ceiling;
  const steps = history.map((point) => `H${x(Date.parse(point.at))}V${y(point.usd)}`);
  const line = `M0 100${steps.join('')}H100V${y(spent)}`;

  const limit = h('div', 'limit', h('span', {}, `budget ${usd(budget)}`));
  setVariables(limit, { share: (budget ?? 0) / ceiling });
  const label = `Spend over time, now ${usd(spent)}`;
  const drawing = svg(
    'svg',
    { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': label },
    svg('path', { class: 'area', d: `${line}V100Z` }),
    svg('path', { class: 'line', d: line }),
  );
  return [h('div', 'plot', drawing, budget !== null && limit), h('div', 'axis', ...axisOf(period))];
}
