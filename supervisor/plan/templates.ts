// The templates and the preamble: a run's own, or else those that ship with forks.

import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { assertUsableOverride } from '../../registry/overrides.ts';
import type { Run } from '../../registry/run.ts';
import type { Kind } from '../../registry/spec.ts';
import { decodeText, NOT_TEXT } from '../../system/decode.ts';
import { ForksError } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { fillIn } from '../../system/text.ts';
import { readBuiltIn } from './built-in.ts';

/** A job would meet a bad override only when it starts, so its launch looks first. */
export function assertTemplates(run: Run, kind: Kind): void {
  if (existsSync(run.path('preamble.md'))) readOverridable(run, 'preamble.md');
  const isForTraining = (name: string) => /^(train|rebase)/.test(name);
  for (const file of listFolder(run.path('templates'))) {
    const name = basename(file, '.md');
    const isUsed = name === 'upkeep' || isForTraining(name) === (kind === 'train');
    if (!isUsed || !existsSync(packagePath(`templates/${name}.md`))) continue;
    const needsBrief = renderTemplate(null, name).includes('{brief}');
    renderTemplate(run, name, needsBrief ? { brief: '' } : {});
  }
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

export function readOverridable(run: Run | null, file: string): string {
  const isOverridden = run && statIfPresent(run.path(file))?.isFile();
  if (isOverridden) assertUsableOverride(run, file);
  const text = decodeText(isOverridden ? readFileSync(run.path(file)) : readBuiltIn(file));
  if (text === null) throw badTemplate(run, file, NOT_TEXT);
  return text.trim();
}

function badTemplate(run: Run | null, file: string, problem: string): ForksError {
  return new ForksError(
    'bad_template',
    `${run?.path(file) ?? file} ${problem}.`,
    'Correct the file, or delete it to use the built-in one.',
  );
}
