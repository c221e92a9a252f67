import { clean } from '../../../../commands/clean.ts';
import { diff, type ForkDiff } from '../../../../commands/diff.ts';
import { drop } from '../../../../commands/drop.ts';
import { merge } from '../../../../commands/merge.ts';
import { plural } from '../../../../system/text.ts';
import type { FileChange } from '../../../../workspace/changes.ts';
import type { LeftOut } from '../../../../workspace/merge/outcome.ts';
import type { Page } from '../layout/page.ts';
import { joined, type Text, type Tone, toned } from '../layout/spans.ts';
import { count, shortCommit } from '../layout/units.ts';
import {
  addFooter,
  addOmittedCount,
  addWarnings,
  defineView,
  MARKS,
  prose,
  spoken,
} from './parts.ts';

const PATCH_TONES = new Map<string, Tone>([
  ['+', 'green'],
  ['-', 'red'],
  ['@', 'cyan'],
]);

export const diffView = defineView(diff.output, (page, reply) => {
  if ('forks' in reply) {
    for (const fork of reply.forks) addDiff(page.gap(), fork);
    addOmittedCount(page, reply.omitted);
    const total = [plural(reply.forks.length + (reply.omitted ?? 0), 'fork'), sizeOf(reply)];
    page.gap().say(joined(total));
  } else {
    addDiff(page, reply);
  }
  addFooter(page, { next: reply.next, omitted: reply.truncated && 'This is cut short.' });
});

function sizeOf({ insertions, deletions }: Pick<ForkDiff, 'insertions' | 'deletions'>): Text {
  return joined([added(insertions), deleted(deletions)], ' ');
}

function addDiff(page: Page, reply: ForkDiff): void {
  const { files, uncommitted } = reply;
  const range = `${shortCommit(reply.from)}..${shortCommit(reply.to)}`;
  const size = files.length === 0 && !reply.omitted ? 'no change' : sizeOf(reply);
  page.say(
    joined([toned('bold', reply.name), size, toned('dim', reply.branch), toned('dim', range)]),
  );
  page.gap().table<FileChange>(
    [
      { title: '', cell: pathText, minWidth: 20 },
      { title: '', cell: (file) => toned('dim', file.change), drop: 1 },
      { title: '', cell: (file) => added(file.insertions), isFigure: true },
      { title: '', cell: (file) => deleted(file.deletions), isFigure: true },
    ],
    files,
  );
  addOmittedCount(page, reply.omitted);
  if (uncommitted.length > 0) {
    page.gap().say(`Not committed, so not shown: ${uncommitted.join(', ')}`, MARKS.warning);
  }
  if (reply.patch) addPatch(page.gap(), reply.patch);
}

export const mergeView = defineView(merge.output, (page, reply) => {
  const { merged, left_out: leftOut, skipped } = reply;
  if (reply.dry_run) page.say([toned('bold', 'Dry run.'), ' No branch is moved.']).gap();
  for (const { name, commit, resolved, subject } of merged) {
    const facts = [
      toned('green', reply.dry_run ? 'would merge' : 'merged'),
      subject,
      resolved && 'after mending',
      toned('dim', shortCommit(commit)),
    ];
    page.say([toned('bold', name), '  ', joined(facts)], MARKS.good);
  }
  for (const name of reply.already_merged) {
    const why = reply.unchanged.includes(name) ? 'changed nothing' : 'already merged';
    page.say([toned('bold', name), '  ', why], MARKS.neutral);
  }
  for (const { name, reason_detail: detail } of skipped) {
    page.say([toned('bold', name), '  skipped: ', prose(detail)], MARKS.neutral);
  }
  for (const fork of leftOut) addLeftOut(page, fork);
  addOmittedCount(page, reply.omitted);
  addWarnings(page.gap(), reply.warnings);
  const place = `${reply.dry_run ? 'would be' : 'is'} at ${shortCommit(reply.commit)}`;
  const checks = reply.checks > 0 && `, after ${plural(reply.checks, 'check')}`;
  if (reply.undo)
    page.gap().say(['Applied to the working tree', checks, '. To undo it:']).line(reply.undo);
  else page.gap().say([toned('bold', reply.into), ` ${place}`, checks, '.']);
  if (reply.previous) page.say(`The branch as it was is ${reply.previous}.`);
  addFooter(page, { next: reply.next });
});

export const dropView = defineView(drop.output, (page, reply) => {
  for (const name of reply.forks) {
    page.say([toned('bold', name), reply.undone ? '  is back' : '  dropped'], MARKS.neutral);
  }
  if (reply.forks.length === 0) page.say('Nothing has changed.');
  addOmittedCount(page, reply.omitted);
  addWarnings(page.gap(), reply.warnings);
});

export const cleanView = defineView(clean.output, (page, reply) => {
  const { removed, kept, raw_output: output, transcripts } = reply;
  const verb = reply.dry_run ? 'would remove' : 'removed';
  if (reply.dry_run) page.say([toned('bold', 'Dry run.'), ' Nothing is removed.']).gap();
  if (removed.length + kept.length === 0) page.say('There is no worktree to remove.');
  for (const { name, branch, commit, discarded, superseded_by: winner, abandoned } of removed) {
    const facts = [
      `${verb} ${abandoned ?? branch}`,
      winner && `${winner} landed instead`,
      discarded && toned('yellow', 'with unmerged work'),
      commit && toned('dim', `at ${shortCommit(commit)}`),
    ];
    page.say([toned('bold', name), '  ', joined(facts)], MARKS.good);
  }
  for (const { name, reason_detail: detail, abandoned } of kept) {
    const place = abandoned && ` in ${abandoned}`;
    page.say([toned('bold', name), '  kept', place, ': ', prose(detail)], MARKS.neutral);
  }
  addOmittedCount(page, reply.omitted);
  if (output) {
    page
      .gap()
      .say(`Raw output: ${verb} ${count(output.bytes)} bytes of ${plural(output.jobs, 'job')}.`);
  }
  if (transcripts) {
    const size = `${count(transcripts.bytes)} bytes of ${plural(transcripts.forks, 'fork')}`;
    page.gap().say(`Transcripts: ${verb} ${size}.`);
  }
  addWarnings(page.gap(), reply.warnings);
  addFooter(page, { next: reply.next });
});

function addLeftOut(page: Page, fork: LeftOut): void {
  const ending = toned('red', `left out (${spoken(fork.reason)})`);
  page.gap().say([toned('bold', fork.name), '  ', ending], MARKS.bad);
  page.say(prose(fork.reason_detail), '  ');
  const more = fork.omitted_files !== undefined && `and ${fork.omitted_files} more`;
  page.facts(
    [
      ['Files', joined([...fork.files, more], ', ')],
      ['Output', fork.output?.trimEnd()],
    ],
    { indent: 2 },
  );
}

function pathText({ path, old_path: oldPath, insertions }: FileChange): Text {
  return [oldPath && `${oldPath} → `, path, insertions === null && toned('dim', ' (binary)')];
}

function added(lines: number | null): Text {
  return Boolean(lines) && toned('green', `+${lines}`);
}

function deleted(lines: number | null): Text {
  return Boolean(lines) && toned('red', `-${lines}`);
}

function addPatch(page: Page, patch: string): void {
  // A deleted line that starts with two dashes looks like a file's header, but is inside a hunk.
  let isHeader = false;
  for (const line of patch.replace(/\n$/, '').split('\n')) {
    if (line.startsWith('diff ')) isHeader = true;
    if (line.startsWith('@@')) isHeader = false;
    page.line(toned(isHeader ? 'bold' : PATCH_TONES.get(line.charAt(0)), line));
  }
}
