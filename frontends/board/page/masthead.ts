import type { JobRow, Problem, Summary } from '../protocol.ts';
import { fill, h, onChange, setText, svg, type View } from './dom.ts';
import { count } from './format.ts';
import { problemNote } from './parts.ts';

interface State {
  summary: Summary | null;
  rows: JobRow[];
  /** How many forks need a person's decision. */
  obstacles: number;
  problem: Problem | null;
}

const LOGO = 'M1 8h14M4 8c4 0 3-5 7-5h4M4 8c4 0 3 5 7 5h4';

/** The run's name, and in one line whether anything is stuck. */
export function masthead(): View<State> {
  const name = h('span', 'run-name');
  const verdict = h('span', { class: 'status verdict', role: 'status' });
  const notice = h('div');
  const showProblem = onChange((problem: Problem | null) =>
    fill(notice, problem && problemNote(problem)),
  );
  const logo = svg(
    'svg',
    { viewBox: '0 0 16 16', 'aria-hidden': 'true' },
    svg('path', { d: LOGO }),
  );
  const heading = h('h1', {}, logo, 'forks', name);

  return {
    element: h('header', 'masthead', h('div', 'spread', heading, verdict), notice),
    update(state) {
      const { summary, problem } = state;
      const [look, text] = verdictOf(state);
      verdict.dataset.state = look;
      setText(verdict, text);
      showProblem(problem);
      if (!summary) return;
      setText(name, summary.may_act ? summary.title : `${summary.title} (read-only)`);
      name.title = summary.folder;
      showTitle(summary.title, problem ? null : summary.attention.length);
    },
  };
}

function verdictOf({ summary, rows, obstacles, problem }: State): [look: string, text: string] {
  if (problem) return ['failed', 'Not live'];
  if (!summary) return ['queued', 'Connecting'];

  const tally = (total: number, label: string) => (total > 0 ? [`${count(total)} ${label}`] : []);
  const going = ['running', 'queued'].flatMap((status) =>
    tally(rows.filter((row) => row.status === status).length, status),
  );
  const counts = [...going, ...tally(summary.unmended.length, 'not ok')];
  const line = (lead: string) => [lead, ...counts].join(' · ');

  const waiting = summary.attention.length;
  if (waiting > 0) {
    return ['waiting', line(`${count(waiting)} ${waiting === 1 ? 'needs' : 'need'} attention`)];
  }
  if (obstacles > 0) {
    return ['held', line(`${count(obstacles)} ${obstacles === 1 ? 'needs' : 'need'} a person`)];
  }
  return going.length > 0
    ? ['running', line('Nothing is stuck')]
    : ['queued', line('Nothing is running')];
}

/** @param waiting How many things need a person. Null if the page cannot know. */
export function showTitle(title: string, waiting: number | null): void {
  const lead = waiting === null ? 'Not live · ' : `(${waiting}) `;
  document.title = `${waiting === 0 ? '' : lead}${title} · forks`;
}
