import { availableParallelism, cpus, release, totalmem, type } from 'node:os';

export function markdownTable({ header, rows }) {
  const lines = [header, header.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function hardware() {
  const memory = `${(totalmem() / 2 ** 30).toFixed(0)} GB`;
  const processor = `${availableParallelism()} cores of ${cpus()[0]?.model}`;
  return `${processor}, ${memory}, ${type()} ${release()}, Node ${process.version}`;
}

/** @param findings By label, forks first: what the measure found, an error, or nothing. */
export function tableRow({ title, figure, show, target = '', isMet }, findings) {
  const figures = {};
  const cells = Object.entries(findings).map(([label, found]) => {
    if (found === undefined) return '–';
    if (found instanceof Error) return 'not measured';
    figures[label] = figure(found);
    return show(figures[label]);
  });
  if (!isMet) return [title, ...cells, '', ''];
  const verdict = 'forks' in figures ? isMet(figures.forks, figures) : null;
  return [title, ...cells, target, { true: 'yes', false: '**no**', null: 'unknown' }[verdict]];
}
