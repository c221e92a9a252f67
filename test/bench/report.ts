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
export function tableRow({ title, figure, show }, findings) {
  const cells = Object.values(findings).map((found) => {
    if (found === undefined) return '–';
    return found instanceof Error ? 'not measured' : show(figure(found));
  });
  return [title, ...cells];
}
