import { readFileSync } from 'node:fs';
import type { Run } from '../../registry/run.ts';
import type { Spec } from '../../registry/spec.ts';
import { decodeText } from '../../system/decode.ts';
import { ForksError } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { fillIn } from '../../system/text.ts';

export function preamble(run: Run): string {
  return readOverridable(run, 'preamble.md');
}

/** @param run Null for the built-in template, whatever a run has in its place. */
export function renderTemplate(
  run: Run | null,
  name: string,
  values: Record<string, string> = {},
): string {
  const file = `templates/${name}.md`;
  const template = readOverridable(run, file);
  if ('brief' in values && !template.includes('{brief}')) {
    throw badTemplate(run, file, 'has no {brief}, so the brief would never reach the model');
  }
  // An agent runs a prompt that starts with a slash as one of its own commands.
  if (/^(\/|\{brief\})/.test(template)) {
    throw badTemplate(run, file, 'must begin with words of its own, not with "/" or {brief}');
  }
  return fillIn(template, new Map(Object.entries(values)));
}

/** The frame around the brief of a fork or a continue. */
export function frameTask(
  run: Run,
  kind: 'fork' | 'continue',
  { name, worktree }: Pick<Spec, 'name' | 'worktree'>,
  brief: string,
): string {
  const workspace = renderTemplate(run, worktree ? 'in-worktree' : 'in-checkout');
  return renderTemplate(run, kind, { brief, workspace, name, note: run.notePath(name) });
}

function readOverridable(run: Run | null, file: string): string {
  const path = run && statIfPresent(run.path(file))?.isFile() ? run.path(file) : packagePath(file);
  const text = decodeText(readFileSync(path));
  if (text === null) throw badTemplate(run, file, 'is not text');
  return text.trim();
}

function badTemplate(run: Run | null, file: string, problem: string): ForksError {
  return new ForksError(
    'bad_template',
    `${run?.path(file) ?? file} ${problem}.`,
    'Correct the file, or delete it to use the built-in one.',
  );
}
