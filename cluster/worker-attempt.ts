// One attempt on a worker: a run of its own with a single job, under the ordinary supervisor.

import { writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { driverNamed } from '../drivers/catalog.ts';
import { locateAgent } from '../drivers/locate.ts';
import { type Base, NOT_TRAINED, writeBase } from '../registry/bases.ts';
import { forgetRun } from '../registry/known-runs.ts';
import { withLock } from '../registry/lock.ts';
import { noteContact } from '../registry/markers.ts';
import { jobId } from '../registry/names.ts';
import { killed, type Result, readResult } from '../registry/result.ts';
import { Run } from '../registry/run.ts';
import { readStart } from '../registry/running.ts';
import type { Billing, Profile } from '../registry/session.ts';
import type { JobSettings } from '../registry/settings.ts';
import { readSpec } from '../registry/spec.ts';
import { worktreesFolder } from '../registry/worktree-places.ts';
import { billingFor } from '../supervisor/bases/billing.ts';
import { supervisorFor } from '../supervisor/detach.ts';
import { enqueue } from '../supervisor/plan/submit.ts';
import { recover } from '../supervisor/recover.ts';
import { terminate } from '../supervisor/terminate.ts';
import { digest } from '../system/digest.ts';
import { parseRecord } from '../system/records.ts';
import { maskSecrets } from '../system/secrets.ts';
import { freeChangeRefs } from '../workspace/change.ts';
import { discardWorktree, withRepoLock } from '../workspace/folders.ts';
import { ForkBranch } from '../workspace/fork-branch.ts';
import { Git } from '../workspace/git.ts';
import { type Files, fileOf, type Payload } from './exchange.ts';
import { forkOf, RemoteTaskSchema } from './protocol.ts';
import { packTranscript, placeTranscript } from './transcripts.ts';
import { bytesIfPresent } from './transfer.ts';

const SMALLEST_BUDGET_USD = 0.000001;

/** What all attempts on one worker share. */
export interface WorkerContext {
  repo: string;
  /** Holds one folder for each attempt. */
  folder: string;
  binary: string | undefined;
  /** What `init --worktree-dir` has saved in the worker's clone. */
  worktreeDir?: string | undefined;
  env: NodeJS.ProcessEnv;
}

export class WorkerAttempt {
  readonly run: Run;
  readonly job: string;
  /** The fork's own, since it shows in commit messages and in FORKS_CHILD. */
  readonly #name: string;
  readonly #worker: WorkerContext;

  constructor(worker: WorkerContext, id: string, attempt: number) {
    this.run = new Run(join(worker.folder, `${id}.${attempt}`));
    this.#name = forkOf(id);
    this.job = jobId(this.#name, 1);
    this.#worker = worker;
  }

  isQueued(): boolean {
    return readSpec(this.run, this.job) !== null;
  }

  /** @param wastedUsd What earlier attempts have taken from the job's budget. */
  async admit(payload: Payload, wastedUsd: number): Promise<void> {
    const { run } = this;
    const { repo, binary: named, env } = this.#worker;
    const task = parseRecord(fileOf(payload, 'task.json').toString(), RemoteTaskSchema, 'The task');
    const { kind, base, lineage, worktree, settings } = task.spec;
    const session = lineage?.resumes ?? lineage?.parent;
    if (!lineage || !session || !worktree) throw new Error('The task is not a worktree fork.');

    const driver = driverNamed(task.spec.driver);
    const { binary } = locateAgent(driver, named, { env, cwd: repo });
    const profile = {
      ...lineage.profile,
      binary,
      installation: lineage.profile.installation && { is_named: true, home: driver.home(env) },
      cwd: join(repo, worktree.subfolder),
    };
    const billing = billingFor(profile, env, settings.trust_project);
    const transcript = { path: task.transcript_path, content: fileOf(payload, 'transcript') };
    placeTranscript(driver, driver.home(env), session.id, transcript);

    run.create();
    const unpack = (name: string, path: string) => {
      const content = payload.files.get(name);
      if (content) writeFileSync(path, content);
      return path;
    };
    unpack('prices.json', run.path('prices.json'));
    const note = unpack('note.md', run.notePath(this.#name));
    const label = `worker-${digest(run.dir, 12)}`;
    const spec = {
      name: this.#name,
      base,
      kind,
      cause: { type: 'task' as const, fields: task.fields, with_results: [] },
      driver: driver.name,
      billing,
      lineage: { ...lineage, profile },
      settings: { ...attemptSettings(settings, wastedUsd), pool: false },
      images: task.spec.images.map((path, index) =>
        unpack(`image-${index}`, run.path('notes', `image-${index}${extname(path)}`)),
      ),
      worktree: {
        path: join(worktreesFolder(run, repo, label, env, this.#worker.worktreeDir), this.#name),
        branch: `forks/worker/${basename(run.dir)}`,
        repo,
        from: payload.commit,
        starts_with_work: payload.commit !== (worktree.snapshot ?? worktree.from),
        subfolder: worktree.subfolder,
      },
    };
    const prompt = fileOf(payload, 'prompt.md').toString().split(task.note_path).join(note);
    const title = payload.files.get('title.md')?.toString() ?? '';
    const pack = payload.files.get('pack.md')?.toString();
    const files = { 'prompt.md': prompt, ...(pack && { 'pack.md': pack }) };
    await withLock(run, (locked) => {
      if (this.isQueued()) return;
      writeBase(locked, standInBase(base, profile, billing));
      enqueue(locked, [{ spec, brief: title, files }], () => supervisorFor(locked, env));
    });
  }

  /** Counts as an orchestrator's call, which keeps the orphan rule away. */
  async attend(): Promise<void> {
    if (!this.isQueued()) return;
    noteContact(this.run);
    await recover(this.run, this.#worker.env);
  }

  async stop(): Promise<void> {
    await terminate(this.run, () => true, killed('requested', null), this.#worker.env);
  }

  result(): Result | null {
    return readResult(this.run, this.job);
  }

  /** The commit that its work has reached. */
  async commit(): Promise<string> {
    const fork = this.#fork();
    if (!fork) throw new Error(`${this.run.dir} holds no job.`);
    return (await fork.tip()) ?? fork.worktree.from;
  }

  /** Whole lines only, so that another attempt's output can follow. */
  log(): Buffer {
    const output = bytesIfPresent(this.run.jobPath(this.job, 'agent.out')) ?? Buffer.alloc(0);
    const lines = output.subarray(0, output.lastIndexOf('\n') + 1).toString();
    // The file itself is masked only when the agent has ended.
    return Buffer.from(maskSecrets(lines, this.#worker.env));
  }

  packResult(result: Result): Files {
    const { run } = this;
    const start = readStart(run, this.job);
    const session = result.findings.session?.id;
    const transcript =
      start && session
        ? packTranscript(driverNamed(start.lineage.profile.driver), start.agent_home, session)
        : null;
    return {
      'result.json': bytesIfPresent(run.jobPath(this.job, 'result.json')),
      'agent.err': bytesIfPresent(run.jobPath(this.job, 'agent.err')),
      'note.md': result.note === null ? null : bytesIfPresent(run.notePath(this.#name)),
      transcript: transcript?.content ?? null,
      'transcript-path': transcript?.path ?? null,
    };
  }

  /** Ends the job and clears up. Work that has reached nobody stays in this clone. */
  async remove(wasDelivered: boolean): Promise<void> {
    const fork = this.#fork();
    if (fork) {
      await this.stop();
      if (fork.work()?.state === 'unsaved') return;
      const { repo, worktree } = fork;
      const isWanted = !wasDelivered && (await this.commit()) !== worktree.from;
      await withRepoLock(repo, () => discardWorktree(repo, worktree.path));
      if (!isWanted) await repo.try('update-ref', '-d', `refs/heads/${worktree.branch}`);
      await freeChangeRefs(repo, worktree.branch);
    }
    await rm(this.run.dir, { recursive: true, force: true, maxRetries: 3 });
    forgetRun(this.run, this.#worker.env);
  }

  #fork(): ForkBranch | null {
    return ForkBranch.named(this.run, this.#name, new Git(this.#worker.repo, this.#worker.env));
  }
}

/** Retries and callbacks are the orchestrator's, and an attempt is never exempt from the orphan rule. */
function attemptSettings(settings: JobSettings, wastedUsd: number): JobSettings {
  const budgetUsd = settings.max_budget_usd;
  return {
    ...settings,
    remote: false,
    retries: 0,
    // The orchestrator judges these, since only it knows the fork's whole change.
    may_change: undefined,
    review: undefined,
    on_done: undefined,
    unattended: false,
    max_budget_usd: budgetUsd && Math.max(SMALLEST_BUDGET_USD, budgetUsd - wastedUsd),
  };
}

/** It has no head, so nothing here pings or revives it: the orchestrator keeps the real one warm. */
function standInBase(name: string, profile: Profile, billing: Billing): Base {
  const unknown = { agent_version: null, binary_stamp: null };
  return {
    name,
    profile,
    billing,
    provenance: { ...unknown, fingerprint: {}, brief_job: jobId(name, 1), flags: {} },
    ...NOT_TRAINED,
  };
}
