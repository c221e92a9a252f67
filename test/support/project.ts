import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Run } from '../../registry/run.ts';
import { createScratch } from '../../simulator/scratch.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const FORKS = process.env.TESTED_PROGRAM ?? join(ROOT, 'bin/forks.cjs');
export const STAND_IN = join(ROOT, 'test/support/stand-in.cjs');

/** A scratch repository and HOME in which `forks` finds the real agents and the simulated API. */
export async function createProject(t, files = { 'README.md': '# Sample\n' }) {
  const PATH = [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const scratch = await createScratch({ PATH });
  scratch.commit(files);
  const project = new Project(scratch);
  t.after(async () => {
    await Promise.all(project.beforeClose.map((stop) => stop()));
    await project.forks(['kill', '--all', '--everywhere']);
    await scratch.close();
  });
  return project;
}

/** A project with a base named `api`, trained on the real Claude Code. */
export async function trainedProject(t, ...flags) {
  const project = await createProject(t);
  await project.ok('train', 'api', '--prompt', filler(30_000), '--wait', ...flags);
  return project;
}

/** A project with a base named `api`, whose agent is the stand-in. */
export async function standInProject(t, ...initFlags) {
  const project = await createProject(t);
  await project.ok('init', '--binary', STAND_IN, ...initFlags);
  await project.ok('train', 'api', '--prompt', 'Read.', '--wait', '--unattended');
  return project;
}

/** A prompt that tells the stand-in what to do. See stand-in.cjs. */
export function act(...actions) {
  return `##${JSON.stringify(actions)}##`;
}

/** Text of about this many simulated tokens, on this agent's default model. */
export function filler(tokens, driver = 'claude') {
  const charactersPerToken = driver === 'codex' ? 4 : 2.5;
  return 'abc '.repeat(Math.ceil((tokens * charactersPerToken) / 4));
}

export function bash(command) {
  return { name: 'Bash', input: { command } };
}

export function write(path, content) {
  return { name: 'Write', input: { file_path: path, content } };
}

class Project {
  constructor(scratch) {
    Object.assign(this, scratch);
    this.world = scratch.simulator.world;
    /** Stops what would go on writing while the folders are removed. */
    this.beforeClose = [];
    this.runDir = join(scratch.repo, '.forks/default');
  }

  /** Starts the CLI. `done` gives its exit code, its output and its one JSON reply. */
  start(args, { env = {}, cwd = this.repo, input, keepsInputOpen, program = FORKS } = {}) {
    const child = spawn(process.execPath, [program, ...args], {
      cwd,
      env: { ...this.env, ...env },
    });
    child.stdin.on('error', () => {});
    if (!keepsInputOpen) child.stdin.end(input);
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
      });
    }
    const done = once(child, 'close').then(([code]) => ({
      code,
      ...output,
      get reply() {
        return JSON.parse(output.stdout);
      },
    }));
    return { child, output, done };
  }

  forks(args, options) {
    return this.start(args, options).done;
  }

  async exits(code, args, options) {
    const outcome = await this.forks(args, options);
    assert.equal(outcome.code, code, `forks ${args[0]}: ${outcome.stdout}${outcome.stderr}`);
    assert.equal(outcome.reply.ok, code === 0);
    return outcome.reply;
  }

  ok(...args) {
    return this.exits(0, args);
  }

  /** Asserts a refusal with this error code, and returns the error. */
  async refuses(code, args, options) {
    const { error } = await this.exits(2, args, options);
    assert.equal(error.code, code, error.message);
    assert.ok(error.message && error.hint);
    return error;
  }

  async show(job) {
    return (await this.ok('show', job)).job;
  }

  jobFile(job, file) {
    return join(this.runDir, 'jobs', job.toLowerCase(), file);
  }

  /** A record of a job, or null. Reading it is no orchestrator call and adopts nothing. */
  record(job, name) {
    const path = this.jobFile(job, `${name}.json`);
    return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : null;
  }

  /** The pid of the supervisor that has this job, whether it is queued, running or calling back. */
  ownerPid(job) {
    const markers = ['queued', 'running', 'notifying'].flatMap((stage) =>
      readdirSync(new Run(this.runDir).indexPath(stage)),
    );
    return Number.parseInt(markers.find((marker) => marker.includes(`~${job}~`)).split('~')[2], 10);
  }

  ledger() {
    const path = join(this.runDir, 'ledger.jsonl');
    const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}
