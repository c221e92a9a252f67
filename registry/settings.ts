import * as v from 'valibot';
import { readRecord, writeRecord } from '../system/records.ts';
import { flag, list, positive, text, whole } from './fields.ts';
import type { LockedRun } from './lock.ts';
import type { Run } from './run.ts';

/** A job, a merge and a worker each run in another folder, so none is relative. */
function paths(description: string) {
  const path = v.pipe(v.string(), v.regex(/^~?\//, 'give a path that starts with / or ~/'));
  return v.pipe(v.array(path), v.description(description));
}

/** Fixed when a base is trained, because they define the cached prefix. */
export const BASE_FLAGS = {
  driver: v.optional(text('The agent to run')),
  binary: v.optional(text("Path of the agent's program")),
  model: v.optional(text("Model (default: the agent's own)")),
  effort: v.optional(text("Reasoning effort (default: the agent's own)")),
  agent: v.optional(text('A custom agent definition to run as')),
  json_schema: v.optional(text('File with a JSON Schema that every answer must match')),
  tools: v.optional(list('Built-in tools that the agent has')),
  mcp_config: v.optional(text('File that lists MCP servers (default: none)')),
  cwd: v.optional(text('Folder to train in (default: the top of this checkout)')),
  ttl_s: v.optional(positive('Cache lifetime; up to 300 asks for the 5-minute cache')),
};

/** For any job. */
export const JOB_FLAGS = {
  permission_mode: v.optional(text("The agent's permission mode (default: dontAsk)")),
  allowed_tools: v.optional(list('Further rules to allow, such as "Bash(npm test)"')),
  disallowed_tools: v.optional(list('Further rules to deny')),
  max_minutes: v.optional(positive("Deadline, counted from the job's start")),
  stall_after_s: v.optional(positive('End a job with no sign of life for this long')),
  orphan_after_s: v.optional(positive('End a job when nobody has called forks for this long')),
  unattended: v.optional(flag('Turn the orphan rule off, as --on-done does')),
  max_budget_usd: v.optional(positive('Most that one job may spend')),
  ask: v.optional(flag('Have a tool call that is not allowed wait for `approve`')),
  on_done: v.optional(text('Command that gets the finished job as JSON on standard input')),
  spare: v.optional(list('Names of programs to leave running when a job ends')),
};

/** For the jobs that do work: `fork` and `continue`. */
export const WORK_FLAGS = {
  worktree: v.optional(flag('Work on a branch and in a git worktree of its own')),
  setup: v.optional(text("Command to run in the fork's folder before the agent")),
  check: v.optional(text('Command that must pass after the agent for the job to be ok')),
  retries: v.optional(whole(0, 'Times to continue after work is turned down, a limit or overload')),
  remote: v.optional(flag('Run on a `forks worker`, in a worktree')),
};

/** For `fork` and `continue` too: what a fork can reach, and what it may hand in. */
export const ISOLATION_FLAGS = {
  sandbox: v.optional(flag("Let it run any command, inside the agent's own sandbox")),
  allow_host: v.optional(list('Hosts that sandboxed commands may reach')),
  allow_read: v.optional(paths('Secret files or folders that sandboxed commands may read')),
  allow_write: v.optional(paths('Further folders that sandboxed commands may write')),
  unconfined_checks: v.optional(
    flag('Run checks and setups outside the sandbox, with your rights'),
  ),
  pass_env: v.optional(
    v.pipe(
      v.array(
        v.pipe(v.string(), v.regex(/^[^\s=*$]+$/, "give a variable's name, such as NPM_TOKEN")),
      ),
      v.description("Secret variables that the agent's commands may have"),
    ),
  ),
  trust_project: v.optional(flag("Apply the project's own agent settings, such as its hooks")),
  read_only: v.optional(flag('Let it change nothing but its note')),
  copy: v.optional(list('Globs of ignored files to copy into the worktree, such as node_modules')),
  start: v.optional(
    text(
      'Where a worktree begins: working-tree or a git ref (default: working-tree for a base from a session, else HEAD)',
    ),
  ),
  pool: v.optional(flag('Work on a branch of its own, in a worktree that forks take turns in')),
  keep_generated: v.optional(flag('Also commit what only the checkout, setup or check changed')),
  may_change: v.optional(list('Globs of the only files that it may change; ! excludes')),
  review: v.optional(text('Criteria by which a second, read-only fork must approve the work')),
};

/** How the orchestrator and the workers find each other. */
export const CLUSTER_FLAGS = {
  temporal: v.optional(
    v.pipe(
      text('The Temporal server for remote jobs, as HOST:PORT'),
      v.regex(/^[\w.:[\]-]+:\d{1,5}$/, 'give HOST:PORT'),
    ),
  ),
  temporal_namespace: v.optional(text('Its namespace (default: "default")')),
  temporal_queue: v.optional(text('Its task queue (default: "forks")')),
  temporal_tls: v.optional(flag('Connect to it with TLS')),
  exchange: v.optional(text("The git remote that carries remote jobs' code and transcripts")),
};

export const RUN_FLAGS = {
  max_parallel: v.optional(whole(1, 'Jobs that run at once; the rest queue')),
  budget_usd: v.optional(positive('Most that the whole run may spend')),
  rebase_after_commits: v.optional(whole(1, 'Advise a rebase after this many commits')),
  rebase_after_lines: v.optional(whole(1, 'Advise a rebase after this many changed lines')),
  max_remote: v.optional(whole(1, 'Remote jobs that are out at once; the rest queue')),
  lost_after_s: v.optional(whole(5, 'Retry a remote job when its worker is silent for this long')),
  max_parallel_checks: v.optional(whole(1, 'Checks that run at once; the rest take turns')),
  max_window_percent: v.optional(
    v.pipe(
      positive("Hold the queue while a subscription's usage window is fuller than this"),
      v.maxValue(100, 'give a percentage, up to 100'),
    ),
  ),
  worktree_dir: v.optional(text('Folder for worktrees (default: in your state folder)')),
};

/** Settings with nothing filled in, so that a given value can be told from a default. */
export const GivenSettingsSchema = v.object({
  ...BASE_FLAGS,
  ...JOB_FLAGS,
  ...WORK_FLAGS,
  ...ISOLATION_FLAGS,
  ...RUN_FLAGS,
  ...CLUSTER_FLAGS,
});
export type GivenSettings = v.InferOutput<typeof GivenSettingsSchema>;

/** What flags can give one fork. */
export const TermsSchema = v.object({
  ...JOB_FLAGS,
  ...WORK_FLAGS,
  ...ISOLATION_FLAGS,
  /** The JSON Schema itself. */
  answer_schema: v.optional(v.string()),
});
export type Terms = v.InferOutput<typeof TermsSchema>;

export const JobSettingsSchema = v.object({
  ...JOB_FLAGS,
  ...WORK_FLAGS,
  ...ISOLATION_FLAGS,
  allowed_tools: v.optional(JOB_FLAGS.allowed_tools.wrapped, []),
  disallowed_tools: v.optional(JOB_FLAGS.disallowed_tools.wrapped, []),
  max_minutes: v.optional(JOB_FLAGS.max_minutes.wrapped, 60),
  stall_after_s: v.optional(JOB_FLAGS.stall_after_s.wrapped, 900),
  orphan_after_s: v.optional(JOB_FLAGS.orphan_after_s.wrapped, 1200),
  unattended: v.optional(JOB_FLAGS.unattended.wrapped, false),
  spare: v.optional(JOB_FLAGS.spare.wrapped, []),
  retries: v.optional(WORK_FLAGS.retries.wrapped, 0),
});
export type JobSettings = v.InferOutput<typeof JobSettingsSchema>;

export const SettingsSchema = v.object({
  ...BASE_FLAGS,
  ...JobSettingsSchema.entries,
  ...RUN_FLAGS,
  ...CLUSTER_FLAGS,
  driver: v.optional(BASE_FLAGS.driver.wrapped, 'claude'),
  ttl_s: v.optional(BASE_FLAGS.ttl_s.wrapped, 3600),
  max_parallel: v.optional(RUN_FLAGS.max_parallel.wrapped, 4),
  rebase_after_commits: v.optional(RUN_FLAGS.rebase_after_commits.wrapped, 20),
  rebase_after_lines: v.optional(RUN_FLAGS.rebase_after_lines.wrapped, 2000),
  max_remote: v.optional(RUN_FLAGS.max_remote.wrapped, 32),
  lost_after_s: v.optional(RUN_FLAGS.lost_after_s.wrapped, 120),
});
export type Settings = v.InferOutput<typeof SettingsSchema>;

export const DEFAULT_SETTINGS: Settings = v.parse(SettingsSchema, {});

const ConfigSchema = v.object({ settings: GivenSettingsSchema });

/** Only what `init` was given, so that a later release can improve the defaults. */
export function readSavedSettings(run: Run): GivenSettings {
  return readRecord(run.path('config.json'), ConfigSchema)?.settings ?? {};
}

export function saveSettings(run: LockedRun, settings: GivenSettings): void {
  writeRecord(run.path('config.json'), { settings });
}

/** The defaults, merged with the run's saved settings and then with each layer in turn. */
export function readSettings(run: Run, ...layers: GivenSettings[]): Settings {
  return v.parse(SettingsSchema, mergeSettings(readSavedSettings(run), ...layers));
}

/** A later value replaces an earlier one, but these lists add: no layer can lift a denial. */
const ADDED_LISTS = [
  'allowed_tools',
  'disallowed_tools',
  'spare',
  'allow_host',
  'allow_read',
  'allow_write',
  'pass_env',
  'copy',
] as const;

export function mergeSettings(...layers: GivenSettings[]): GivenSettings {
  return v.parse(GivenSettingsSchema, layered(layers));
}

export function mergeTerms(...layers: Terms[]): Terms {
  return v.parse(TermsSchema, layered(layers));
}

function layered(layers: (GivenSettings | Terms)[]): Record<string, unknown> {
  const given = layers.flatMap(Object.entries).filter(([, value]) => value !== undefined);
  const merged = Object.fromEntries(given);
  for (const key of ADDED_LISTS) {
    merged[key] &&= [...new Set(layers.flatMap((layer) => layer[key] ?? []))];
  }
  return merged;
}

export function jobSettingsOf(settings: GivenSettings): JobSettings {
  const parsed = v.parse(JobSettingsSchema, settings);
  // Whoever asks to be called back has no reason to keep calling.
  const unattended = parsed.unattended || parsed.on_done !== undefined;
  // A remote job's work can come back only as a branch.
  const worktree = parsed.remote || (parsed.pool && parsed.worktree !== false);
  return { ...parsed, unattended, ...(worktree && { worktree }) };
}
