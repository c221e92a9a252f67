import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { agentEnv, binaryOf } from '../drivers/installation.ts';
import { readBase } from '../registry/bases.ts';
import { flag } from '../registry/fields.ts';
import { withLock } from '../registry/lock.ts';
import { findUnfinished } from '../registry/markers.ts';
import { nameOf, SelectorSchema } from '../registry/names.ts';
import { assertHasTranscript } from '../registry/old-output.ts';
import { markOpen } from '../registry/open-sessions.ts';
import { slotOf } from '../registry/pool.ts';
import { killed } from '../registry/result.ts';
import type { Run } from '../registry/run.ts';
import { readStart } from '../registry/running.ts';
import { selectBase, selectName } from '../registry/select.ts';
import type { Profile } from '../registry/session.ts';
import { latestSpec } from '../registry/spec.ts';
import { assertRunnable, existingFolder } from '../supervisor/plan/checks.ts';
import { finishedFork } from '../supervisor/plan/later-jobs.ts';
import { resumption } from '../supervisor/plan/next-job.ts';
import { ForksError } from '../system/errors.ts';
import { runnable } from '../system/programs/resolve.ts';
import { endJobs } from './control/ending.ts';
import { pooledFolder } from './control/pooled-folder.ts';
import { defineCommand, EXIT } from './core/command.ts';
import { type OpenRun, openRun } from './core/open-run.ts';
import { jobView } from './views/job.ts';

interface OpenableSession {
  profile: Profile;
  sessionId: string;
  /** Null for a pooled fork, which may have to be given a slot. */
  cwd: string | null;
  isBase: boolean;
}

const TAKEN_OVER = killed('requested', 'A person took it over.');

export const open = defineCommand({
  name: 'open',
  group: 'Control',
  summary: "Work on a fork yourself, in the agent's own interface; a base opens as a copy",
  effect: 'write',
  positionals: ['name'],
  ownsStdout: true,
  input: {
    name: v.pipe(SelectorSchema, v.description('A fork or a base')),
    take_over: v.optional(flag('End its running job first, keeping the work and booking the cost')),
  },
  output: v.object({}),
  examples: ['open auth-review', 'open auth-review --take-over'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const name = selectName(run, input.name, 'whole');
    if (input.take_over) await endRunningJob(opened, name);
    const { target, close } = await withLock(run, (locked) => {
      const found = baseSession(locked, name) ?? forkSession(locked, name);
      assertRunnable(found.profile, name, context.env);
      const driver = driverNamed(found.profile.driver);
      if (!driver.interactive) throw noSession(name, `${driver.title} has no interface to open.`);
      return { target: found, close: found.isBase ? () => {} : markOpen(locked, name) };
    });

    const { profile, sessionId, isBase } = target;
    const cwd =
      target.cwd ??
      (await pooledFolder(opened, name).catch((error: unknown) => {
        close();
        throw error;
      }));
    const driver = driverNamed(profile.driver);
    const args = driver.interactive?.args(profile, sessionId, isBase) ?? [];
    const env = { ...agentEnv(profile, context.env), ...driver.interactive?.env?.(profile) };
    // Ctrl-C is for the agent. If it ended us, the fork would count as closed while it is open.
    const ignore = () => {};
    process.on('SIGINT', ignore);
    try {
      const program = runnable({ file: binaryOf(profile, context.env), args }, context.env);
      const agent = spawn(program.file, program.args, { cwd, env, stdio: 'inherit' });
      const [code]: unknown[] = await once(agent, 'exit');
      return { data: {}, exitCode: code === 0 ? EXIT.done : EXIT.failed };
    } finally {
      process.off('SIGINT', ignore);
      close();
    }
  },
});

/** It refuses before it ends anything, if the fork could not be opened afterwards. */
async function endRunningJob(opened: OpenRun, name: string): Promise<void> {
  const { run, context } = opened;
  const spec = latestSpec(run, name);
  const marker = spec && findUnfinished(run, spec.job);
  if (!marker || readBase(run, name)) return;
  if (context.stdin !== null) {
    throw new ForksError(
      'bad_usage',
      '--take-over needs a terminal.',
      `To steer ${name} from a script, use \`forks send\`, or \`forks kill\` and \`forks continue\`.`,
    );
  }
  if (spec.lineage === null && jobView(run, spec.job, marker).session_id === null) {
    throw noSession(name, 'Its agent has not begun. Try again once it has.');
  }
  const { profile } = spec.lineage ?? selectBase(run, spec.base);
  assertRunnable(profile, name, context.env);
  await endJobs(opened, ({ job }) => nameOf(job) === name, TAKEN_OVER);
}

function baseSession(run: Run, name: string): OpenableSession | null {
  const base = readBase(run, name);
  if (!base) return null;
  if (!base.head) throw noSession(name, `Use \`forks wait ${name}\`, and see that it ends ok.`);
  return { profile: base.profile, sessionId: base.head.id, cwd: base.profile.cwd, isBase: true };
}

function forkSession(run: Run, name: string): OpenableSession {
  const fork = finishedFork(run, name);
  const spec = fork.latest;
  assertHasTranscript(run, name);
  const lineage = resumption(fork)?.lineage;
  if (!lineage?.resumes) throw noSession(name, `Use \`forks continue ${name}\`.`);
  const session = { profile: lineage.profile, sessionId: lineage.resumes.id, isBase: false };
  if (spec.worktree && (spec.settings.pool || slotOf(run, name))) return { ...session, cwd: null };
  const cwd = readStart(run, spec.job)?.cwd ?? spec.worktree?.path ?? lineage.profile.cwd;
  if (spec.worktree && !existsSync(spec.worktree.path)) {
    throw new ForksError(
      'cwd_missing',
      `The worktree of ${name} has been removed.`,
      `\`forks continue ${name} --prompt TEXT\` makes it again.`,
    );
  }
  return { ...session, cwd: existingFolder(cwd) };
}

function noSession(name: string, hint: string): ForksError {
  return new ForksError('not_ready', `${name} has no session to open.`, hint);
}
