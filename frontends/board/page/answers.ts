import type { AnswerTable } from '../protocol.ts';
import { get, oneAtATime } from './connection.ts';
import { type Child, fill, h, keyedList, onChange, type View } from './dom.ts';
import { forkGroups, type Remark } from './fork-groups.ts';
import { count, words } from './format.ts';
import type { ShownJob } from './job-row.ts';
import { jobLink, statusBadge, withCode } from './parts.ts';

/** Stands for the choice of no list. */
const WHOLE_ANSWERS = '';
/** A cell that is longer than this gets a wide column. */
const SHORT_CELL_LENGTH = 30;

/** The forks' structured answers as one table, and the forks that have no row in it. */
export function answersCard(): View<ShownJob[]> {
  let forks = new Map<string, ShownJob>();
  let wanted: string | null = null;
  const content = h('div', { class: 'answers', tabindex: '0' });
  const others = forkGroups();
  const choices = keyedList(h('div', 'chips'), ({ list }: Choice) => list, choiceView);
  const element = h(
    'section',
    { class: 'card', 'aria-label': 'Answers' },
    h('div', 'spread', h('h2', {}, 'Answers'), choices.element),
    others.element,
    content,
  );

  const reload = oneAtATime(async () => {
    const reply = await get<AnswerTable>('/answers', wanted === null ? {} : { list: wanted });
    if (reply.error) return fill(content, h('p', 'muted', reply.error.message));
    const table = reply.data;
    const lists = table.lists.length > 0 ? [...table.lists, WHOLE_ANSWERS] : [];
    choices.update(
      lists.map((list) => ({ list, isChosen: list === (table.list ?? WHOLE_ANSWERS) })),
    );
    others.update(remarksOn(table, forks));
    fill(content, ...tableOf(table, forks));
  });

  function choiceView({ list }: Choice): View<Choice> {
    const button = h('button', { type: 'button', class: 'chip' }, nameOfList(list));
    button.addEventListener('click', () => {
      wanted = list;
      reload();
    });
    return {
      element: button,
      update({ isChosen }) {
        button.ariaPressed = String(isChosen);
      },
    };
  }

  const reloadOnChange = onChange((states: string[]) => states.length > 0 && reload());
  return {
    element,
    update(rows) {
      const asked = rows.filter((row) => row.has_schema);
      forks = new Map(asked.map((row) => [row.name, row]));
      element.hidden = asked.length === 0;
      reloadOnChange(asked.map(({ job, status }) => `${job} ${status}`));
    },
  };
}

interface Choice {
  list: string;
  isChosen: boolean;
}

function nameOfList(list: string | null): string {
  return list === '.' ? 'the list' : list || 'Whole answers';
}

/** Silence would make a failed audit read as one without findings. */
function remarksOn({ without_rows, list }: AnswerTable, forks: Map<string, ShownJob>): Remark[] {
  return without_rows.flatMap(({ fork, has_list }) => {
    const row = forks.get(fork);
    if (!row) return [];
    const { job, status, reason } = row;
    if (status !== 'ok')
      return { job, heading: status, state: status, reason: words(reason ?? '') };
    const lack = list === null ? 'No answer' : `The answer lacks ${nameOfList(list)}`;
    const remark = has_list ? `Nothing in ${nameOfList(list)}` : lack;
    return { job, heading: status, state: has_list ? status : 'partial', reason: remark };
  });
}

function tableOf(table: AnswerTable, forks: Map<string, ShownJob>): Child[] {
  const { columns, rows, omitted, omitted_columns } = table;
  const heads = ['fork', ...columns].map((column) => h('th', { scope: 'col' }, column));
  const lines = rows.map(({ fork, cells }) =>
    h(
      'tr',
      {},
      h('td', {}, ...sourceOf(fork, forks.get(fork))),
      ...cells.map((text, index) => cellOf(text, columns[index] ?? '')),
    ),
  );
  return [
    rows.length > 0 &&
      h('table', {}, h('thead', {}, h('tr', {}, ...heads)), h('tbody', {}, ...lines)),
    omissionNote(omitted, 'row'),
    omissionNote(omitted_columns, 'field'),
  ];
}

function sourceOf(fork: string, row: ShownJob | undefined): Child[] {
  if (!row) return [fork];
  const { job, status, reason } = row;
  return [jobLink(job), status !== 'ok' && statusBadge(status, words(reason ?? status))];
}

/** A narrow window has no head row, so each cell carries its column's name. */
function cellOf(text: string, column: string): HTMLElement {
  const width = text.length > SHORT_CELL_LENGTH ? 'long' : 'short';
  return h('td', { class: width, 'data-column': column }, text);
}

function omissionNote(omitted: number, noun: string): Child {
  const what = `${count(omitted)} more ${omitted === 1 ? noun : `${noun}s`}`;
  return omitted > 0 && h('p', 'muted', ...withCode(`${what}: use \`forks results\`.`));
}
