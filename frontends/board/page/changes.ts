import { plural, someOf } from '../../../system/text.ts';
import type { Changes } from '../protocol.ts';
import { type Answer, get, oneAtATime } from './connection.ts';
import { type Child, fill, h, onChange } from './dom.ts';
import { count, unmasked } from './format.ts';
import { unquotePaths } from './git-paths.ts';
import { withCode } from './parts.ts';

const MAX_FILES_NAMED = 20;
const LINE_LOOKS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };
/** These repeat what the line before them says. */
const REDUNDANT_HEADER = /^(index |--- |\+\+\+ )/;

/** What `forks diff` says of a job's fork. */
export function changesView(job: string) {
  const element = h('div', 'changes');
  const draw = onChange((outcome: Answer<Changes>) => {
    if (!outcome.error) return fill(element, ...changesOf(outcome.data));
    fill(element, h('p', 'muted', ...withCode(outcome.error.message)));
  });
  const reload = oneAtATime(() => get<Changes>('/diff', { job }).then(draw));
  return { element, reload };
}

function changesOf({ files, insertions, deletions, uncommitted, patch }: Changes): Child[] {
  const named = someOf(uncommitted, MAX_FILES_NAMED);
  return [
    h('p', 'muted', `${plural(files, 'file')}, +${count(insertions)} −${count(deletions)}`),
    named && h('p', 'advice', `Not committed: ${named}`),
    patch && h('div', { class: 'block code patch', tabindex: '0' }, ...patchLines(patch)),
  ];
}

function patchLines(patch: string): HTMLElement[] {
  const elements: HTMLElement[] = [];
  let isInHunk = false;
  for (const line of patch.replace(/\r?\n$/, '').split(/\r?\n/)) {
    if (line.startsWith('diff --git ')) {
      isInHunk = false;
      elements.push(h('div', 'file', unmasked(fileNamedIn(line))));
      continue;
    }
    isInHunk ||= line.startsWith('@@');
    if (isInHunk) elements.push(h('div', LINE_LOOKS[line.charAt(0)], unmasked(line)));
    else if (!REDUNDANT_HEADER.test(line))
      elements.push(h('div', 'hunk', unmasked(unquotePaths(line))));
  }
  return elements;
}

function fileNamedIn(header: string): string {
  const paths = unquotePaths(header.slice('diff --git '.length));
  return paths.match(/^a\/(.*) b\/\1$/s)?.[1] ?? paths.replace(/^a\/(.*?) b\//s, '$1 → ');
}
