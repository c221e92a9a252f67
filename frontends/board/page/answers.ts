import type { AnswerTable } from '../protocol.ts';
import { get } from './connection.ts';
import { type Child, fill, h, onChange, type View } from './dom.ts';
import { count } from './format.ts';
import type { ShownJob } from './job-row.ts';
import { jobLink, withCode } from './parts.ts';

/** The forks' structured answers, as one table. */
export function answersCard(): View<ShownJob[]> {
  const content = h('div', { class: 'answers', tabindex: '0' });
  const element = h(
    'section',
    { class: 'card', 'aria-label': 'Answers' },
    h('h2', {}, 'Answers'),
    content,
  );
  // One after another, so that an older table cannot overtake a newer one.
  let loading = Promise.resolve();
  const reload = onChange((jobs: string[]) => {
    element.hidden = jobs.length === 0;
    if (element.hidden) return;
    loading = loading.then(async () => {
      const reply = await get<AnswerTable>('/answers', {});
      fill(
        content,
        ...(reply.error ? [h('p', 'muted', reply.error.message)] : tableOf(reply.data)),
      );
    });
  });
  return {
    element,
    update: (rows) => reload(rows.filter((row) => row.has_output).map(({ job }) => job)),
  };
}

function tableOf({ columns, rows, omitted, omitted_columns }: AnswerTable): Child[] {
  const heads = ['fork', ...columns].map((column) => h('th', { scope: 'col' }, column));
  const lines = rows.map(({ job, cells }) =>
    h('tr', {}, h('td', {}, jobLink(job)), ...cells.map((cell) => h('td', {}, cell))),
  );
  return [
    h('table', {}, h('thead', {}, h('tr', {}, ...heads)), h('tbody', {}, ...lines)),
    omissionNote(omitted, 'row'),
    omissionNote(omitted_columns, 'field'),
  ];
}

function omissionNote(omitted: number, noun: string): Child {
  const what = `${count(omitted)} more ${omitted === 1 ? noun : `${noun}s`}`;
  return omitted > 0 && h('p', 'muted', ...withCode(`${what}: use \`forks results\`.`));
}
