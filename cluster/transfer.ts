// What a job takes from the orchestrator's machine, and what it brings back.

import { closeSync, existsSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { type Result, ResultSchema } from '../registry/result.ts';
import type { Job } from '../supervisor/job/job.ts';
import { attachmentsOf } from '../supervisor/packing/attachments.ts';
import { promptOf } from '../supervisor/plan/prompts.ts';
import { FORMAT_VERSION, parseRecord, serializeRecord } from '../system/records.ts';
import { withRepoLock } from '../workspace/folders.ts';
import type { ForkBranch } from '../workspace/fork-branch.ts';
import { type Files, fileOf, type Payload } from './exchange.ts';
import type { RemoteTask } from './protocol.ts';
import { packTranscript, placeTranscript } from './transcripts.ts';

export function bytesIfPresent(path: string): Buffer | null {
  return existsSync(path) ? readFileSync(path) : null;
}

export function packTask({ run, spec, fork, start, driver }: Job, budgetUsd?: number): Files {
  const { lineage } = start;
  const session = (lineage.resumes ?? lineage.parent)?.id;
  const transcript = session && packTranscript(driver, start.agent_home, session);
  if (!transcript) throw new Error(`The transcript of the session ${session} is gone.`);
  const task: RemoteTask = {
    spec: { ...spec, lineage, settings: { ...spec.settings, max_budget_usd: budgetUsd } },
    fields: fork?.fields,
    note_path: run.notePath(spec.name),
    transcript_path: transcript.path,
  };
  return {
    'task.json': serializeRecord({ version: FORMAT_VERSION, ...task }),
    'prompt.md': promptOf(run, spec),
    'pack.md': attachmentsOf(run, spec, start).join('\n') || null,
    'title.md': fork?.title() ?? null,
    'prices.json': bytesIfPresent(run.path('prices.json')),
    'note.md': bytesIfPresent(task.note_path),
    transcript: transcript.content,
    ...Object.fromEntries(spec.images.map((path, index) => [`image-${index}`, readFileSync(path)])),
  };
}

/** In place, because the supervisor knows the file by its inode. It can be repeated. */
export function unpackLog({ run, id }: Job, payload: Payload, offset: number): void {
  const log = payload.files.get('agent.out');
  if (!log) return;
  const fd = openSync(run.jobPath(id, 'agent.out'), 'r+');
  try {
    writeSync(fd, log, 0, log.length, offset);
  } finally {
    closeSync(fd);
  }
}

/** Puts everything where a local job would have left it. It can be repeated. */
export async function unpackResult(job: Job, fork: ForkBranch, payload: Payload): Promise<Result> {
  const { run, id, spec, start, driver } = job;
  const { files } = payload;
  const text = fileOf(payload, 'result.json').toString();
  const result = parseRecord(text, ResultSchema, `The worker's result of ${id}`);

  const session = result.findings.session?.id;
  const content = files.get('transcript');
  if (session && content) {
    const path = fileOf(payload, 'transcript-path').toString();
    placeTranscript(driver, start.agent_home, session, { path, content });
  }
  const note = files.get('note.md');
  if (note) writeFileSync(run.notePath(spec.name), note);
  writeFileSync(run.jobPath(id, 'agent.err'), files.get('agent.err') ?? '');

  const warnings = await withRepoLock(fork.repo, () => advanceBranch(fork, id, payload.commit));
  return {
    ...result,
    host: files.get('host')?.toString(),
    note: note ? run.notePath(spec.name) : null,
    // A session whose transcript stayed behind cannot be continued.
    findings: { ...result.findings, session: content ? result.findings.session : null },
    warnings: [...result.warnings, ...warnings],
  };
}

/** Returns warnings. It is a fast-forward, unless somebody has used the worktree meanwhile. */
async function advanceBranch(fork: ForkBranch, job: string, commit: string): Promise<string[]> {
  const { git } = fork;
  const isOnBranch = (await git.currentBranch()) === fork.worktree.branch;
  if (isOnBranch) {
    await fork.generated.makeWayFor(commit);
    if ((await git.try('merge', '--ff', '--no-edit', commit)).ok) return [];
    await git.try('merge', '--abort');
  }
  const branch = `${fork.worktree.branch}${job.slice(job.indexOf('.'))}-remote`;
  await fork.repo.run('update-ref', `refs/heads/${branch}`, commit);
  return [`Its worktree here changed while it ran, so its work is on ${branch}.`];
}
