import type { CampaignView, Spend } from '../protocol.ts';
import { type Child, fill, h, onChange, setVariables, type View } from './dom.ts';
import { count, usd } from './format.ts';
import { statusBadge } from './parts.ts';

const STATUSES: Record<CampaignView['status'], [state: string, text: string]> = {
  running: ['running', 'running'],
  done: ['ok', 'done'],
  pilot: ['ok', 'pilot done'],
  interrupted: ['held', 'interrupted'],
  no_progress: ['held', 'stopped: no progress'],
  rounds: ['held', 'stopped: out of rounds'],
  budget: ['held', 'stopped: budget spent'],
  held: ['held', 'stopped: the queue is held'],
  list_failed: ['failed', 'stopped: the list failed'],
  killed: ['killed', 'killed'],
};

interface State extends Pick<Spend, 'spent_usd' | 'budget_usd'> {
  campaign: CampaignView | null;
}

/** One line of the chart. Its bar of money starts at `fromUsd`. */
interface Line {
  label: string;
  look: 'round' | 'total' | 'forecast';
  tasks: number | null;
  landed?: number;
  fromUsd?: number;
  costUsd: number | null;
}

/** What was left and what was spent in each round, and where that leads. */
export function campaignCard(): View<State> {
  const element = h('section', { class: 'card campaign', 'aria-label': 'Campaign' });
  const update = onChange((state: State) => {
    const { campaign } = state;
    element.hidden = campaign === null;
    if (!campaign) return;
    const title = h('h2', {}, `Campaign into ${campaign.into}`);
    fill(
      element,
      h('div', 'spread', title, statusBadge(...STATUSES[campaign.status])),
      campaign.error && h('p', 'problem', campaign.error),
      chartOf(linesOf(campaign, state.spent_usd), state.budget_usd),
      forecastNote(campaign, state),
    );
  });
  return { element, update };
}

function linesOf({ rounds, left, forecast }: CampaignView, spent: number | null): Line[] {
  const lines: Line[] = rounds.map(({ round, pilot, listed, landed, cost_usd }) => ({
    label: pilot ? `Pilot ${round}` : `Round ${round}`,
    look: 'round',
    tasks: listed,
    landed,
    costUsd: cost_usd,
  }));
  // The run's total, which has its training and upkeep too, is what the budget limits.
  lines.push({ label: 'So far', look: 'total', tasks: left, costUsd: spent });
  if (!forecast) return lines;
  const ahead = { tasks: null, fromUsd: spent ?? 0, costUsd: forecast.usd };
  return [...lines, { label: 'Forecast', look: 'forecast', ...ahead }];
}

function chartOf(lines: Line[], budget: number | null): HTMLElement {
  const mostTasks = Math.max(1, ...lines.map(({ tasks }) => tasks ?? 0));
  const ends = lines.map(({ fromUsd = 0, costUsd }) => fromUsd + (costUsd ?? 0));
  const ceiling = Math.max(budget ?? 0, ...ends) || 1;
  const rows = lines.map(({ label, look, tasks, landed, fromUsd = 0, costUsd }) => {
    const work = [
      tasks !== null && `${count(tasks)} ${look === 'round' ? 'to do' : 'left'}`,
      landed !== undefined && `${count(landed)}\u00a0landed`,
    ];
    const workBars = [
      bar('left', 0, (tasks ?? 0) / mostTasks),
      bar('landed', ((tasks ?? 0) - (landed ?? 0)) / mostTasks, (landed ?? 0) / mostTasks),
    ];
    const moneyBars = [
      bar('spent', fromUsd / ceiling, (costUsd ?? 0) / ceiling),
      budget !== null && bar('budget', budget / ceiling, 0),
    ];
    return h(
      'tr',
      look,
      h('th', { scope: 'row' }, label),
      h('td', {}, work.filter(Boolean).join(' · '), h('div', 'bars', ...workBars)),
      h('td', {}, usd(costUsd, look === 'forecast'), h('div', 'bars', ...moneyBars)),
    );
  });
  const money = budget === null ? 'Spent' : `Spent, of ${usd(budget)}`;
  const heads = ['', 'Tasks', money].map((text) => h('th', { scope: 'col' }, text));
  return h('table', {}, h('thead', {}, h('tr', {}, ...heads)), h('tbody', {}, ...rows));
}

/** Both numbers are shares of the column's width. */
function bar(look: string, start: number, share: number): HTMLElement {
  const element = h('span', look);
  setVariables(element, { start, share });
  return element;
}

function forecastNote({ forecast }: CampaignView, { spent_usd, budget_usd }: State): Child {
  if (!forecast || forecast.usd === null || spent_usd === null) return null;
  const total = spent_usd + forecast.usd;
  const isOver = budget_usd !== null && total > budget_usd;
  const tasks = `${count(forecast.tasks)} more ${forecast.tasks === 1 ? 'task' : 'tasks'}`;
  const excess = isOver ? `, which is ${usd(total - budget_usd)} over the budget` : '';
  return h(
    'p',
    isOver ? 'advice' : 'muted',
    `One try at ${tasks} would bring the run to about ${usd(total)}${excess}.`,
  );
}
