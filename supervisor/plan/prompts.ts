import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Run } from '../../registry/run.ts';
import type { Kind, Spec } from '../../registry/spec.ts';
import { isRemote, isUpkeep, jobsOf } from '../../registry/spec.ts';
import { decodeText } from '../../system/decode.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { listFolder, readIfPresent, replaceDurably, statIfPresent } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { fillIn } from '../../system/text.ts';
import { staleNote } from '../packing/stale.ts';
import { readBuiltIn } from './built-in.ts';
import { describeResults } from './other-results.ts';

/** What a job's agent is told. It is rendered when first needed, and then kept. */
export function promptOf(run: Run, spec: Spec, env = process.env): string {
  const path = run.jobPath(spec.job, 'prompt.md');
  const kept = readIfPresent(path);
  if (kept !== null) return kept;
  const prompt = renderPrompt(run, spec, env);
  replaceDurably(path, prompt);
  return prompt;
}

function renderPrompt(run: Run, spec: Spec, env: NodeJS.ProcessEnv): string {
  const { job, name, kind, lineage } = spec;
  if (isUpkeep(kind)) {
    // With the same text twice, a ping would read the last ping's entry and not refresh the base's.
    const render = (from: Run | null) => renderTemplate(from, 'upkeep', { job });
    // An override that was spoilt since the launch must not hold up the base's forks.
    return orNull(() => render(run)) ?? render(null);
  }
  const read = (id: string, file = 'brief.md') => readFileSync(run.jobPath(id, file), 'utf8');
  if (kind === 'train') {
    const brief = read(job);
    const isRebase = !lineage && !spec.reads_base;
    if (isRebase) return renderTemplate(run, 'rebase', { changes: read(job, 'changes.md'), brief });
    const preamble = readOverridable(run, 'preamble.md');
    return renderTemplate(run, spec.training?.template ?? 'train', { preamble, brief });
  }
  // A fork that ended before it had a session gets the briefs that the model never saw.
  const jobs = kind === 'continue' && !lineage ? jobsOf(run, name) : [job];
  const frame = renderTemplate(run, lineage ? 'continue' : 'fork', {
    brief: [...new Set(jobs.map((id) => read(id)))].join('\n\n'),
    workspace: describeWorkspace(run, spec),
    name,
    note: run.notePath(name),
  });
  const { with_results: others = [], answer_schema: schema } = spec;
  const results = !lineage && others.length > 0 && describeResults(run, others, env);
  return [
    frame,
    !lineage && staleNote(run, spec, env),
    results && renderTemplate(run, 'with-results', { results }),
    schema && renderTemplate(run, 'answer-schema', { schema }),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeWorkspace(run: Run, spec: Spec): string {
  const { worktree, settings } = spec;
  const inWorktree = isRemote(spec) ? 'in-remote-worktree' : 'in-worktree';
  const folders = { folder: worktree?.path ?? '', checkout: worktree?.repo ?? '' };
  return [
    renderTemplate(run, worktree ? inWorktree : 'in-checkout', folders),
    settings.sandbox && renderTemplate(run, 'in-sandbox'),
    settings.read_only && renderTemplate(run, 'read-only'),
  ]
    .filter(Boolean)
    .join(' ');
}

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

function readOverridable(run: Run | null, file: string): string {
  const isOverridden = run && statIfPresent(run.path(file))?.isFile();
  const text = decodeText(isOverridden ? readFileSync(run.path(file)) : readBuiltIn(file));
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
