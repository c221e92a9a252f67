// Made from the command table by `npm run generate`. Do not edit.
import type { CallOptions, Outcome } from './index.js';

export interface Forks {
  /** Show which agent would run, who would be billed, and with which variables. */
  where(input?: WhereInput, options?: CallOptions): Promise<WhereReply>;
  /** Check the set-up; each failed check has its fix. Only --live spends. */
  doctor(input?: DoctorInput, options?: CallOptions): Promise<DoctorReply>;
  /** Save the run's defaults; it adds to those saved before, and is optional. */
  init(input?: InitInput, options?: CallOptions): Promise<InitReply>;
  /** Build a base: an agent session that reads the codebase once. */
  train(
    input: TrainInput & { wait?: false; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<TrainReply, { jobs: unknown }>>;
  /** Build a base: an agent session that reads the codebase once. */
  train(
    input: TrainInput & { wait: true; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<TrainReply, { results: unknown }>>;
  /** Build a base: an agent session that reads the codebase once. */
  train(
    input: TrainInput & { dry_run: true },
    options?: CallOptions,
  ): Promise<Extract<TrainReply, { estimate_usd: unknown }>>;
  /** Build a base: an agent session that reads the codebase once. */
  train(input: TrainInput, options?: CallOptions): Promise<TrainReply>;
  /** Start one task or many from a base, which they read from the prompt cache. */
  fork(
    input: ForkInput & { wait?: false; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<ForkReply, { jobs: unknown }>>;
  /** Start one task or many from a base, which they read from the prompt cache. */
  fork(
    input: ForkInput & { wait: true; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<ForkReply, { results: unknown }>>;
  /** Start one task or many from a base, which they read from the prompt cache. */
  fork(
    input: ForkInput & { dry_run: true },
    options?: CallOptions,
  ): Promise<Extract<ForkReply, { estimate_usd: unknown }>>;
  /** Start one task or many from a base, which they read from the prompt cache. */
  fork(input: ForkInput, options?: CallOptions): Promise<ForkReply>;
  /** Make a further call in a finished fork's own session, however it ended. */
  continue(
    input: ContinueInput & { wait?: false },
    options?: CallOptions,
  ): Promise<Extract<ContinueReply, { jobs: unknown }>>;
  /** Make a further call in a finished fork's own session, however it ended. */
  continue(
    input: ContinueInput & { wait: true },
    options?: CallOptions,
  ): Promise<Extract<ContinueReply, { results: unknown }>>;
  /** Make a further call in a finished fork's own session, however it ended. */
  continue(input: ContinueInput, options?: CallOptions): Promise<ContinueReply>;
  /** Start again the forks that failed, with their saved briefs and settings. */
  redo(
    input: RedoInput & { wait?: false; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<RedoReply, { jobs: unknown }>>;
  /** Start again the forks that failed, with their saved briefs and settings. */
  redo(
    input: RedoInput & { wait: true; dry_run?: false },
    options?: CallOptions,
  ): Promise<Extract<RedoReply, { results: unknown }>>;
  /** Start again the forks that failed, with their saved briefs and settings. */
  redo(
    input: RedoInput & { dry_run: true },
    options?: CallOptions,
  ): Promise<Extract<RedoReply, { estimate_usd: unknown }>>;
  /** Start again the forks that failed, with their saved briefs and settings. */
  redo(input?: RedoInput, options?: CallOptions): Promise<RedoReply>;
  /** List what is left, fork for each task and land the work, until nothing is left. */
  campaign(input: CampaignInput, options?: CallOptions): Promise<CampaignReply>;
  /** Block until jobs finish, and return each result once. */
  wait(input?: WaitInput, options?: CallOptions): Promise<WaitReply>;
  /** Tabulate the forks' answers, changes and costs, without consuming them. */
  results(input?: ResultsInput, options?: CallOptions): Promise<ResultsReply>;
  /** Show the bases, the unfinished and recent jobs, and what needs attention. */
  list(input?: ListInput, options?: CallOptions): Promise<ListReply>;
  /** Show a job's brief, record and answer, without consuming its result. */
  show(input: ShowInput, options?: CallOptions): Promise<ShowReply>;
  /** Page through what an agent said and did, and what its setup and check printed. */
  logs(input: LogsInput, options?: CallOptions): Promise<LogsReply>;
  /** Report what the run has cost, and what the cache has saved. */
  usage(input?: UsageInput, options?: CallOptions): Promise<UsageReply>;
  /** Steer a running job with a message, which it reads after its current tool call. */
  send(input: SendInput, options?: CallOptions): Promise<SendReply>;
  /** Answer the permission request of a job that was launched with --ask. */
  approve(input: ApproveInput, options?: CallOptions): Promise<ApproveReply>;
  /** End jobs, and every process that they started. */
  kill(input?: KillInput, options?: CallOptions): Promise<KillReply>;
  /** Release a held queue. */
  resume(input?: ResumeInput, options?: CallOptions): Promise<ResumeReply>;
  /** Extend an unfinished job's deadline. */
  renew(input: RenewInput, options?: CallOptions): Promise<RenewReply>;
  /** Refresh a base that is about to go cold, or say why that was skipped. */
  ping(input?: PingInput, options?: CallOptions): Promise<PingReply>;
  /** Kill a base's jobs, stop its pings and refuse new forks; the records stay. */
  expire(input?: ExpireInput, options?: CallOptions): Promise<ExpireReply>;
  /** Show what worktree forks changed. */
  diff(
    input: DiffInput & { all: true },
    options?: CallOptions,
  ): Promise<Extract<DiffReply, { forks: unknown }>>;
  /** Show what worktree forks changed. */
  diff(
    input: DiffInput & { name: `${string}*${string}` },
    options?: CallOptions,
  ): Promise<Extract<DiffReply, { forks: unknown }>>;
  /** Show what worktree forks changed. */
  diff(
    input: DiffInput & { name: string },
    options?: CallOptions,
  ): Promise<Extract<DiffReply, { files: unknown }>>;
  /** Show what worktree forks changed. */
  diff(input?: DiffInput, options?: CallOptions): Promise<DiffReply>;
  /** Land worktree forks on a branch, and check the result. */
  merge(input?: MergeInput, options?: CallOptions): Promise<MergeReply>;
  /** Take forks out of `merge --all`, `redo` and the next rebuild; nothing is deleted. */
  drop(input: DropInput, options?: CallOptions): Promise<DropReply>;
  /** Remove merged worktrees and branches, old raw output and transcripts. */
  clean(input?: CleanInput, options?: CallOptions): Promise<CleanReply>;
}

export interface CommonFlags {
  /** The run: a word, a folder or a run log (default: $FORKS_RUN, or "default"). */
  run?: string;
  /** Lift the caps on the size of the reply. */
  full?: boolean;
}

export interface BriefFlags {
  /** File with the brief, or - for standard input. */
  brief?: string;
  /** The brief itself. */
  prompt?: string;
}

export interface LaunchFlags {
  /** Block, and reply as `wait` does for these jobs. */
  wait?: boolean;
  /** Stop waiting after this long; 0 looks once (default: 570 in an agent's shell, else never). */
  timeout_s?: number;
}

export interface BaseFlags {
  /** The agent to run (default: claude). */
  driver?: string;
  /** Path of the agent's program. */
  binary?: string;
  /** Model (default: the agent's own). */
  model?: string;
  /** Reasoning effort (default: the agent's own). */
  effort?: string;
  /** A custom agent definition to run as. */
  agent?: string;
  /** File with a JSON Schema that every answer must match. */
  json_schema?: string;
  /** Built-in tools that the agent has. */
  tools?: string[];
  /** File that lists MCP servers (default: none). */
  mcp_config?: string;
  /** Folder to train in (default: the top of this checkout). */
  cwd?: string;
  /** Cache lifetime; up to 300 asks for the 5-minute cache (default: 3600). */
  ttl_s?: number;
}

export interface JobFlags {
  /** The agent's permission mode (default: dontAsk). */
  permission_mode?: string;
  /** Further rules to allow, such as "Bash(npm test)". */
  allowed_tools?: string[];
  /** Further rules to deny. */
  disallowed_tools?: string[];
  /** Deadline, counted from the job's start (default: 60). */
  max_minutes?: number;
  /** End a job with no sign of life for this long (default: 900). */
  stall_after_s?: number;
  /** End a job when nobody has called forks for this long (default: 1200). */
  orphan_after_s?: number;
  /** Turn the orphan rule off, as --on-done does. */
  unattended?: boolean;
  /** Most that one job may spend. */
  max_budget_usd?: number;
  /** Have a tool call that is not allowed wait for `approve`. */
  ask?: boolean;
  /** Command that gets the finished job as JSON on standard input. */
  on_done?: string;
  /** Names of programs to leave running when a job ends. */
  spare?: string[];
}

export interface WorkFlags {
  /** Work on a branch and in a git worktree of its own. */
  worktree?: boolean;
  /** Command to run in the fork's folder before the agent. */
  setup?: string;
  /** Command that must pass after the agent for the job to be ok. */
  check?: string;
  /** Times to continue after work is turned down, a limit or overload (default: 0). */
  retries?: number;
  /** Run on a `forks worker`, in a worktree. */
  remote?: boolean;
}

export interface IsolationFlags {
  /** Let it run any command, inside the agent's own sandbox. */
  sandbox?: boolean;
  /** Hosts that sandboxed commands may reach. */
  allow_host?: string[];
  /** Secret files or folders that sandboxed commands may read. */
  allow_read?: string[];
  /** Further folders that sandboxed commands may write. */
  allow_write?: string[];
  /** Run checks and setups outside the sandbox, with your rights. */
  unconfined_checks?: boolean;
  /** Secret variables that the agent's commands may have. */
  pass_env?: string[];
  /** Apply the project's own agent settings, such as its hooks. */
  trust_project?: boolean;
  /** Let it change nothing but its note. */
  read_only?: boolean;
  /** Globs of ignored files to copy into the worktree, such as node_modules. */
  copy?: string[];
  /** Where a worktree begins: working-tree or a git ref (default: working-tree for a base from a session, else HEAD). */
  start?: string;
  /** Work on a branch of its own, in a worktree that forks take turns in. */
  pool?: boolean;
  /** Also commit what only the checkout, setup or check changed. */
  keep_generated?: boolean;
  /** Globs of the only files that it may change; ! excludes. */
  may_change?: string[];
  /** Criteria by which a second, read-only fork must approve the work. */
  review?: string;
}

export interface WhereInput extends CommonFlags {
  /** The agent to run (default: claude). */
  driver?: string;
  /** Path of the agent's program. */
  binary?: string;
  /** Model (default: the agent's own). */
  model?: string;
}

export interface DoctorInput extends CommonFlags {
  /** Also test the cache on your account. It spends up to $0.25. */
  live?: boolean;
  /** The agent to run (default: claude). */
  driver?: string;
  /** Model (default: the agent's own). */
  model?: string;
}

export interface InitInput extends CommonFlags, BaseFlags, JobFlags, WorkFlags, IsolationFlags {
  /** Jobs that run at once; the rest queue (default: 4). */
  max_parallel?: number;
  /** Most that the whole run may spend. */
  budget_usd?: number;
  /** Advise a rebase after this many commits (default: 20). */
  rebase_after_commits?: number;
  /** Advise a rebase after this many changed lines (default: 2000). */
  rebase_after_lines?: number;
  /** Remote jobs that are out at once; the rest queue (default: 32). */
  max_remote?: number;
  /** Retry a remote job when its worker is silent for this long (default: 120). */
  lost_after_s?: number;
  /** Checks that run at once; the rest take turns. */
  max_parallel_checks?: number;
  /** Hold the queue while a subscription's usage window is fuller than this. */
  max_window_percent?: number;
  /** Folder for worktrees (default: in your state folder). */
  worktree_dir?: string;
  /** The Temporal server for remote jobs, as HOST:PORT. */
  temporal?: string;
  /** Its namespace (default: "default"). */
  temporal_namespace?: string;
  /** Its task queue (default: "forks"). */
  temporal_queue?: string;
  /** Connect to it with TLS. */
  temporal_tls?: boolean;
  /** The git remote that carries remote jobs' code and transcripts. */
  exchange?: string;
  /** File with the criteria of --review. */
  review_brief?: string;
  /** Settings to return to their defaults, such as budget-usd. */
  unset?: string[];
  /** Trust a run folder that was copied, or was not made here. */
  adopt?: boolean;
}

export interface TrainInput extends CommonFlags, BriefFlags, LaunchFlags, BaseFlags, JobFlags {
  /** A name for the base. */
  base: string;
  /** Globs of files to put in whole; "!" excludes. */
  files?: string[];
  /** Start from a session of your own: its id, "current" or "last". */
  from_session?: string;
  /** Layer it on this base or finished fork. */
  from?: string;
  /** Pin a cache breakpoint at its end, so that forks' own turns cost less. */
  pin?: boolean;
  /** Teach an existing base what has changed in git since. */
  rebase?: boolean;
  /** Start an existing base afresh, by default from its saved brief. */
  retrain?: boolean;
  /** Make, keep, rebase or retrain the base, whichever is cheapest. */
  ensure?: boolean;
  /** Keep the base warm for this long after training. */
  keep_warm_minutes?: number;
  /** Check everything and estimate the cost, but start nothing. */
  dry_run?: boolean;
  /** Go ahead although the base that it builds on has drifted. */
  force?: boolean;
  /** Image files to send with the brief. */
  image?: string[];
  /** Apply the project's own agent settings, such as its hooks. */
  trust_project?: boolean;
}

export interface ForkInput
  extends CommonFlags,
    BriefFlags,
    LaunchFlags,
    JobFlags,
    WorkFlags,
    IsolationFlags {
  /** The base to fork. */
  base: string;
  /** A name for the fork (default: BASE-1, BASE-2, …); with --tasks, a prefix. */
  name?: string;
  /** Start many: a file (lines, CSV, JSON, YAML), a folder of briefs, a JSON array, or - for standard input. Their fields fill {field} in the brief. */
  tasks?: string;
  /** The format of --tasks (default: from its extension, or else its content). */
  tasks_format?: 'lines' | 'csv' | 'json' | 'yaml' | 'diagnostics';
  /** Make one task of the rows that share this field, with {rows}. */
  group_by?: string;
  /** Keep only the rows that match FIELD=GLOB. */
  where?: string[];
  /** Forks that must end ok first. */
  after?: string[];
  /** Image files to send with the brief. */
  image?: string[];
  /** Start each task this many times, as NAME-1, NAME-2, …. */
  attempts?: number;
  /** Forks to wait for, however they end, and whose results it is given. */
  with_results?: string[];
  /** Globs of files to give each task, with {field} filled in; "!" excludes. */
  context?: string[];
  /** File with a JSON Schema that this fork's answer must match. */
  answer_schema?: string;
  /** Check everything and show what would start, but start nothing. */
  dry_run?: boolean;
  /** Start again the tasks that did not end ok. */
  redo?: boolean;
  /** Go ahead although the base has drifted. */
  force?: boolean;
  /** File with the criteria of --review. */
  review_brief?: string;
}

export interface ContinueInput extends CommonFlags, BriefFlags, LaunchFlags, JobFlags {
  /** The fork, or a pattern. */
  name: string;
  /** Further forks and patterns. {field} in the brief is filled from each one's task. */
  others?: string[];
  /** Command that must pass after the agent for the job to be ok. */
  check?: string;
  /** Command to run in the fork's folder before the agent. */
  setup?: string;
  /** Times to continue after work is turned down, a limit or overload (default: 0). */
  retries?: number;
  /** Run on a `forks worker`, in a worktree. */
  remote?: boolean;
  /** Let it run any command, inside the agent's own sandbox. */
  sandbox?: boolean;
  /** Hosts that sandboxed commands may reach. */
  allow_host?: string[];
  /** Secret files or folders that sandboxed commands may read. */
  allow_read?: string[];
  /** Further folders that sandboxed commands may write. */
  allow_write?: string[];
  /** Run checks and setups outside the sandbox, with your rights. */
  unconfined_checks?: boolean;
  /** Secret variables that the agent's commands may have. */
  pass_env?: string[];
  /** Apply the project's own agent settings, such as its hooks. */
  trust_project?: boolean;
  /** Let it change nothing but its note. */
  read_only?: boolean;
  /** Globs of ignored files to copy into the worktree, such as node_modules. */
  copy?: string[];
  /** Work on a branch of its own, in a worktree that forks take turns in. */
  pool?: boolean;
  /** Also commit what only the checkout, setup or check changed. */
  keep_generated?: boolean;
  /** Globs of the only files that it may change; ! excludes. */
  may_change?: string[];
  /** Criteria by which a second, read-only fork must approve the work. */
  review?: string;
  /** File with the criteria of --review. */
  review_brief?: string;
  /** File with a JSON Schema that this fork's answer must match. */
  answer_schema?: string;
  /** Image files to send with the brief. */
  image?: string[];
  /** Forks that must end ok first. */
  after?: string[];
  /** Fork again one that never had a session, although the base has drifted. */
  force?: boolean;
}

export interface RedoInput extends CommonFlags, LaunchFlags, JobFlags, IsolationFlags {
  /** Forks, or patterns with * (default: all). */
  names?: string[];
  /** A new brief, with {field}, or {prompt} for the saved one. */
  prompt?: string;
  /** File with the brief, or - for standard input. */
  brief?: string;
  /** Another base to start from. */
  base?: string;
  /** Also the worktree forks that ended ok but changed nothing. */
  unchanged?: boolean;
  /** Check everything and show what would start, but start nothing. */
  dry_run?: boolean;
  /** Go ahead although the base has drifted. */
  force?: boolean;
  /** File with a JSON Schema that this fork's answer must match. */
  answer_schema?: string;
  /** Command that must pass after the agent for the job to be ok. */
  check?: string;
  /** Command to run in the fork's folder before the agent. */
  setup?: string;
  /** Times to continue after work is turned down, a limit or overload (default: 0). */
  retries?: number;
  /** Run on a `forks worker`, in a worktree. */
  remote?: boolean;
  /** File with the criteria of --review. */
  review_brief?: string;
}

export interface CampaignInput extends CommonFlags, BaseFlags, JobFlags {
  /** Markdown: the prompt, below front matter with `base` and flags of init, fork and merge. */
  file: string;
  /** Do only this many tasks, and forecast the rest. */
  pilot?: number;
  /** Go on in the background, unattended. */
  detach?: boolean;
  /** Show the commands, the tasks and the estimate, and call no model. */
  dry_run?: boolean;
  /** The branch to land on (default: the file's name). */
  into?: string;
  /** Command that must pass after the agent for the job to be ok. */
  check?: string;
  /** Run no check. */
  no_check?: boolean;
  /** Command to run in the fork's folder before the agent. */
  setup?: string;
  /** Have a fork that conflicts or fails the check mend that, and retry. */
  resolve?: boolean;
  /** Each commit's message; {FIELD} is filled from the fork's task. */
  message?: string;
  /** Globs of files in which lines that both sides add are all kept. */
  union?: string[];
  /** First rebuild the branch on this commit, such as main. */
  onto?: string;
  /** Secret files or folders that sandboxed commands may read. */
  allow_read?: string[];
  /** Further folders that sandboxed commands may write. */
  allow_write?: string[];
  /** Hosts that sandboxed commands may reach. */
  allow_host?: string[];
  /** Secret variables that the agent's commands may have. */
  pass_env?: string[];
  /** Run checks and setups outside the sandbox, with your rights. */
  unconfined_checks?: boolean;
  /** Start many: a file (lines, CSV, JSON, YAML), a folder of briefs, a JSON array, or - for standard input. Their fields fill {field} in the brief. */
  tasks?: string;
  /** The format of --tasks (default: from its extension, or else its content). */
  tasks_format?: 'lines' | 'csv' | 'json' | 'yaml' | 'diagnostics';
  /** Make one task of the rows that share this field, with {rows}. */
  group_by?: string;
  /** Keep only the rows that match FIELD=GLOB. */
  where?: string[];
  /** Image files to send with the brief. */
  image?: string[];
  /** Globs of files to give each task, with {field} filled in; "!" excludes. */
  context?: string[];
  /** File with a JSON Schema that this fork's answer must match. */
  answer_schema?: string;
  /** Go ahead although the base has drifted. */
  force?: boolean;
  /** Times to continue after work is turned down, a limit or overload (default: 0). */
  retries?: number;
  /** Run on a `forks worker`, in a worktree. */
  remote?: boolean;
  /** Let it run any command, inside the agent's own sandbox. */
  sandbox?: boolean;
  /** Apply the project's own agent settings, such as its hooks. */
  trust_project?: boolean;
  /** Globs of ignored files to copy into the worktree, such as node_modules. */
  copy?: string[];
  /** Work on a branch of its own, in a worktree that forks take turns in. */
  pool?: boolean;
  /** Also commit what only the checkout, setup or check changed. */
  keep_generated?: boolean;
  /** Globs of the only files that it may change; ! excludes. */
  may_change?: string[];
  /** Criteria by which a second, read-only fork must approve the work. */
  review?: string;
  /** File with the criteria of --review. */
  review_brief?: string;
  /** Jobs that run at once; the rest queue (default: 4). */
  max_parallel?: number;
  /** Most that the whole run may spend. */
  budget_usd?: number;
  /** Advise a rebase after this many commits (default: 20). */
  rebase_after_commits?: number;
  /** Advise a rebase after this many changed lines (default: 2000). */
  rebase_after_lines?: number;
  /** Remote jobs that are out at once; the rest queue (default: 32). */
  max_remote?: number;
  /** Retry a remote job when its worker is silent for this long (default: 120). */
  lost_after_s?: number;
  /** Checks that run at once; the rest take turns. */
  max_parallel_checks?: number;
  /** Hold the queue while a subscription's usage window is fuller than this. */
  max_window_percent?: number;
  /** Folder for worktrees (default: in your state folder). */
  worktree_dir?: string;
  /** The Temporal server for remote jobs, as HOST:PORT. */
  temporal?: string;
  /** Its namespace (default: "default"). */
  temporal_namespace?: string;
  /** Its task queue (default: "forks"). */
  temporal_queue?: string;
  /** Connect to it with TLS. */
  temporal_tls?: boolean;
  /** The git remote that carries remote jobs' code and transcripts. */
  exchange?: string;
  /** Command that prints what is left to do. */
  list?: string;
  /** Most rounds (default: 10). */
  rounds?: number;
}

export interface WaitInput extends CommonFlags {
  /** Judge these alone: jobs, names or patterns with *. */
  names?: string[];
  /** Until every job has finished (the default). */
  all?: boolean;
  /** Until there is a first result. */
  any?: boolean;
  /** Stop waiting after this long; 0 looks once (default: 570 in an agent's shell, else never). */
  timeout_s?: number;
}

export interface ResultsInput extends CommonFlags {
  /** Forks, or patterns with * (default: all). */
  names?: string[];
  /** A row for each element of this array in `output`, fit for --tasks. */
  each?: string;
  /** Only the work on this branch (--format pr: the last merge's). */
  into?: string;
}

export interface ListInput extends CommonFlags {
  /** Every job, upkeep and old ones too. */
  all?: boolean;
  /** Only jobs with this status. */
  status?: ('queued' | 'running' | 'ok' | 'failed' | 'killed' | 'timeout' | 'lost')[];
  /** Keep going, with a line for every change. */
  watch?: boolean;
  /** Add your other runs: unfinished jobs, and work to collect or merge. */
  everywhere?: boolean;
}

export interface ShowInput extends CommonFlags {
  /** A job id, or a name for its latest job. */
  job: string;
}

export interface LogsInput extends CommonFlags {
  /** A job id, or a name for its latest job. */
  job: string;
  /** This step alone. */
  step?: 'setup' | 'agent' | 'check';
  /** Go on from the `cursor` of an earlier reply. */
  cursor?: number;
  /** Stream entries until the job ends. */
  follow?: boolean;
}

export interface UsageInput extends CommonFlags {
  /** What a row stands for (default: job, or run with --everywhere). */
  by?: 'job' | 'name' | 'base' | 'model' | 'day' | 'run';
  /** Only jobs that ended since a date or time in UTC, or an age such as 12h. */
  since?: string;
  /** Total all of your runs. */
  everywhere?: boolean;
  /** Add the price table, in USD per million tokens. */
  prices?: boolean;
}

export interface SendInput extends CommonFlags, BriefFlags {
  /** A job id, or a whole name. */
  job: string;
  /** Stop its current turn first. */
  interrupt?: boolean;
}

export interface ApproveInput extends CommonFlags {
  /** A job id, or a whole name. */
  job: string;
  /** The `request` in `attention`. */
  request: string;
  /** Refuse the tool call. */
  deny?: boolean;
}

export interface KillInput extends CommonFlags {
  /** Job ids, whole names or patterns. */
  jobs?: string[];
  /** Every unfinished job of the run; it also stops its campaign and keep-warm pings. */
  all?: boolean;
  /** With --all: in all of your runs. */
  everywhere?: boolean;
}

export type ResumeInput = CommonFlags;

export interface RenewInput extends CommonFlags {
  /** A job id, or a whole name. */
  job: string;
  /** Leave it at least this long from now (default: the job's own limit). */
  max_minutes?: number;
}

export interface PingInput extends CommonFlags {
  /** The base (default: every base). */
  base?: string;
  /** Ping a warm base too, and revive a cold one. */
  force?: boolean;
  /** Then keep it warm for this long. */
  keep_warm_minutes?: number;
  /** Stop waiting after this long; 0 looks once (default: 570 in an agent's shell, else never). */
  timeout_s?: number;
}

export interface ExpireInput extends CommonFlags {
  /** The base. */
  base?: string;
  /** Every base of the run. */
  all?: boolean;
}

export interface DiffInput extends CommonFlags {
  /** The fork, or a pattern. */
  name?: string;
  /** Every worktree fork that has not been cleaned. */
  all?: boolean;
  /** Add the patch to the summary. */
  patch?: boolean;
  /** Keep to this file or folder, given from the top of the repository. */
  path?: string;
}

export interface MergeInput extends CommonFlags {
  /** The forks; those they come after land too. */
  names?: string[];
  /** Every worktree fork that ended ok. */
  all?: boolean;
  /** The branch, made from HEAD if it is new (default: the current one). */
  into?: string;
  /** Command that must pass, or the fork is left out (default: the forks' own). */
  check?: string;
  /** Run no check. */
  no_check?: boolean;
  /** Command to run before each check (default: the fork's own). */
  setup?: string;
  /** Deadline for one setup and check, and for each git command (default: 60). */
  max_minutes?: number;
  /** Have a fork that conflicts or fails the check mend that, and retry. */
  resolve?: boolean;
  /** Make one commit for each fork, with its report as the body. */
  squash?: boolean;
  /** Each commit's message; {FIELD} is filled from the fork's task. */
  message?: string;
  /** Set up and check once for all, and bisect only if that fails. */
  batch?: boolean;
  /** Globs of files in which lines that both sides add are all kept. */
  union?: string[];
  /** Put the work into the working tree, uncommitted. */
  apply?: boolean;
  /** Make the branch anew: one commit for each fork, none for dropped ones. */
  rebuild?: boolean;
  /** With --rebuild: the commit to build on (default: the branch's base). */
  onto?: string;
  /** Merge and check, but move no branch. */
  dry_run?: boolean;
  /** Secret files or folders that sandboxed commands may read. */
  allow_read?: string[];
  /** Further folders that sandboxed commands may write. */
  allow_write?: string[];
  /** Hosts that sandboxed commands may reach. */
  allow_host?: string[];
  /** Secret variables that the agent's commands may have. */
  pass_env?: string[];
  /** Run checks and setups outside the sandbox, with your rights. */
  unconfined_checks?: boolean;
}

export interface DropInput extends CommonFlags {
  /** The forks; those that come after them go too. */
  names: string[];
  /** Bring them back. */
  undo?: boolean;
}

export interface CleanInput extends CommonFlags {
  /** The forks (default: every worktree fork). */
  names?: string[];
  /** Also remove unmerged and uncommitted work. */
  discard_unmerged?: boolean;
  /** Also delete the raw output of jobs that ended longer ago than this. */
  older_than_days?: number;
  /** Also delete the transcripts of cleaned and expired forks; they cannot be continued. */
  transcripts?: boolean;
  /** Clean only worktrees whose run or repository is gone, but of all your repositories. */
  abandoned?: boolean;
  /** Say what would be removed, and remove nothing. */
  dry_run?: boolean;
}

export type WhereReply = Outcome & {
  driver: string;
  binary: string;
  version: string | null;
  found_by: string;
  billing: string;
  run: string;
  cwd: string;
  env: { dropped: string[]; kept: string[] };
  warnings: string[];
  omitted?: string;
};

export type DoctorReply = Outcome & {
  checks: { name: string; ok: boolean | null; detail: string; fix: string | null }[];
  live?: {
    cap_usd: number;
    spent_usd: number | null;
    driver: string;
    agent_version: string | null;
    model: string | null;
    billing: string;
    platform: string;
    granted_ttl_s: number | null;
    steps: {
      name: 'train' | 'hit' | 'worktree' | 'revival' | 'pin';
      ok: boolean | null;
      detail: string;
      base_tokens: number | null;
      read_tokens: number | null;
      written_tokens: number | null;
      cost_usd: number | null;
    }[];
  };
};

export type InitReply = Outcome & {
  run: string;
  settings: {
    driver?: string;
    binary?: string;
    model?: string;
    effort?: string;
    agent?: string;
    json_schema?: string;
    tools?: string[];
    mcp_config?: string;
    cwd?: string;
    ttl_s?: number;
    permission_mode?: string;
    allowed_tools?: string[];
    disallowed_tools?: string[];
    max_minutes?: number;
    stall_after_s?: number;
    orphan_after_s?: number;
    unattended?: boolean;
    max_budget_usd?: number;
    ask?: boolean;
    on_done?: string;
    spare?: string[];
    worktree?: boolean;
    setup?: string;
    check?: string;
    retries?: number;
    remote?: boolean;
    sandbox?: boolean;
    allow_host?: string[];
    allow_read?: string[];
    allow_write?: string[];
    unconfined_checks?: boolean;
    pass_env?: string[];
    trust_project?: boolean;
    read_only?: boolean;
    copy?: string[];
    start?: string;
    pool?: boolean;
    keep_generated?: boolean;
    may_change?: string[];
    review?: string;
    max_parallel?: number;
    budget_usd?: number;
    rebase_after_commits?: number;
    rebase_after_lines?: number;
    max_remote?: number;
    lost_after_s?: number;
    max_parallel_checks?: number;
    max_window_percent?: number;
    worktree_dir?: string;
    temporal?: string;
    temporal_namespace?: string;
    temporal_queue?: string;
    temporal_tls?: boolean;
    exchange?: string;
  };
  warnings: string[];
  next: string;
};

export type TrainReply = Outcome &
  (
    | {
        jobs: { job: string; name: string; status: Status }[];
        skipped?: { job: string; name: string; status: Status }[];
        omitted?: number;
        orphan_after_s: number | null;
        warnings?: string[];
        estimate_usd?: number | null;
        next: string | null;
        ensured?: { action: 'train' | 'keep' | 'rebase' | 'retrain'; reason: string };
      }
    | {
        results: ShortJob[];
        running: number;
        queued: number;
        undelivered: number;
        hint?: string;
        attention: Attention[];
        spent_usd: number;
        campaign?: {
          file: string;
          into: string;
          status:
            | 'running'
            | 'interrupted'
            | 'done'
            | 'pilot'
            | 'no_progress'
            | 'rounds'
            | 'budget'
            | 'list_failed'
            | 'held'
            | 'killed';
          error?: string;
          left: number | null;
        };
        warnings?: string[];
        next: string | null;
        estimate_usd?: number | null;
        ensured?: { action: 'train' | 'keep' | 'rebase' | 'retrain'; reason: string };
      }
    | {
        files: string[];
        omitted?: number;
        tokens: number;
        estimate_usd: number | null;
        estimate_note: string;
        warnings?: string[];
        ensured?: { action: 'train' | 'keep' | 'rebase' | 'retrain'; reason: string };
      }
  );

export type ForkReply = Outcome &
  (
    | LaunchedOrWaited
    | {
        tasks: {
          name: string;
          prompt: string;
          after?: string[];
          layer?: string;
          own_files?: number;
          truncated?: boolean;
        }[];
        skipped?: { job: string; name: string; status: Status }[];
        omitted?: number;
        layers?: { name: string; tasks: number; files: number; tokens: number; exists: boolean }[];
        base_usd_per_turn: number | null;
        estimate_usd: number | null;
        estimate_note: string;
        warnings?: string[];
      }
  );

export type ContinueReply = Outcome & LaunchedOrWaited;

export type RedoReply = Outcome &
  (
    | LaunchedOrWaited
    | {
        tasks: { name: string; repeats: string; prompt: string }[];
        skipped?: { job: string; name: string; status: Status }[];
        omitted?: number;
        warnings?: string[];
      }
  );

export type CampaignReply = Outcome &
  (
    | {
        ended:
          | 'done'
          | 'pilot'
          | 'no_progress'
          | 'rounds'
          | 'budget'
          | 'list_failed'
          | 'held'
          | 'killed'
          | null;
        into: string;
        rounds: {
          round: number;
          pilot?: true;
          listed: number;
          rows: number;
          landed: number;
          failed: number;
          cost_usd: number | null;
        }[];
        left: {
          task: string;
          rows: number;
          fork: string | null;
          set_aside: 'blocked' | 'dropped' | 'no_progress' | 'dependency' | null;
          reason: string | null;
        }[];
        omitted?: number;
        forecast?: { tasks: number; usd: number | null };
        spent_usd: number;
        output?: string;
        warnings?: string[];
        next: string | null;
      }
    | {
        dry_run: true;
        into: string;
        commands: Record<string, string>;
        tasks: { name: string; rows: number; prompt: string }[];
        omitted?: number;
        estimate_usd: number | null;
        estimate_note: string;
        output?: string;
        warnings?: string[];
      }
  );

export type WaitReply = Outcome & {
  results: ShortJob[];
  running: number;
  queued: number;
  undelivered: number;
  hint?: string;
  attention: Attention[];
  spent_usd: number;
  campaign?: {
    file: string;
    into: string;
    status:
      | 'running'
      | 'interrupted'
      | 'done'
      | 'pilot'
      | 'no_progress'
      | 'rounds'
      | 'budget'
      | 'list_failed'
      | 'held'
      | 'killed';
    error?: string;
    left: number | null;
  };
  warnings?: string[];
  next: string | null;
};

export type ResultsReply = Outcome & {
  results: (
    | {
        name: string;
        job: string;
        status: Status;
        reason: Reason | null;
        title: string;
        task: Record<string, unknown> | null;
        attempt_of?: string;
        answer: string | null;
        reports?: string[];
        output: unknown;
        note: string | null;
        check: { command: string; ok: boolean; exit_code: number | null; output: string } | null;
        review: { approve: boolean; reason: string } | null;
        files_changed: string[] | null;
        files_omitted?: number;
        insertions: number | null;
        deletions: number | null;
        branch: string | null;
        merged: boolean | null;
        landing:
          | 'merged'
          | 'unmerged'
          | 'unchanged'
          | 'superseded'
          | 'discarded'
          | 'dropped'
          | null;
        cost_usd: number | null;
        truncated?: true;
      }
    | { fork: string }
  )[];
  each?: string;
  omitted?: string;
  warnings?: string[];
  next: string | null;
};

export type ListReply = Outcome & {
  run: string;
  runs?: string[];
  waiting?: { run: string; uncollected: number; unmerged: number; next: string }[];
  counts: { [key in Status]?: number };
  mended: number;
  bases: {
    base: string;
    layer_of?: string;
    status: 'training' | 'ready' | 'failed' | 'expired';
    state: 'warm' | 'expiring' | 'cold';
    driver: string;
    model: string | null;
    tokens: number | null;
    warm_until: string | null;
    rebase_due: boolean;
    retrain_due: boolean;
    reasons: string[];
  }[];
  jobs: {
    job: string;
    name: string;
    status: Status;
    host?: string;
    reason?: Reason;
    reason_detail?: string;
    hint?: string;
    mended?: true;
    review?: { approve: boolean; reason: string };
    answer?: string;
    output?: unknown;
    truncated?: true;
    note?: string;
    cost_usd?: number;
    cost_estimated?: true;
    cache?: { verdict: 'hit' | 'partial' | 'miss' };
    files_changed?: string[];
    merged?: boolean;
    landing?: 'superseded' | 'discarded' | 'dropped';
    denials?: number;
    survivors?: { pid: number; name: string }[];
    warnings?: string[];
    activity?: string;
    run?: string;
  }[];
  omitted?: string;
  campaign?: {
    file: string;
    into: string;
    status:
      | 'running'
      | 'interrupted'
      | 'done'
      | 'pilot'
      | 'no_progress'
      | 'rounds'
      | 'budget'
      | 'list_failed'
      | 'held'
      | 'killed';
    error?: string;
    left: number | null;
  };
  other_runs?: { run: string; unfinished: number; next: string }[];
  attention: Attention[];
  lost_now: string[];
  spent_usd: number;
  next: string | null;
};

export type ShowReply = Outcome & {
  job: {
    job: string;
    name: string;
    kind: 'train' | 'fork' | 'continue' | 'seal' | 'ping' | 'revive' | null;
    base: string | null;
    status: Status;
    reason: Reason | null;
    reason_detail: string | null;
    api_error_status: number | null;
    shared_fault?: 'credit' | 'overload' | 'missing_program';
    hint: string | null;
    created_at: string | null;
    started_at: string | null;
    ended_at: string | null;
    session_id: string | null;
    model: string | null;
    turns: number | null;
    denials: { tool: string; input: unknown; rule?: string }[];
    usage: {
      input_tokens: number;
      cache_read_tokens: number;
      cache_write_tokens: number;
      output_tokens: number;
    } | null;
    cost_usd: number | null;
    cost_estimated: boolean;
    cache: {
      verdict: 'hit' | 'partial' | 'miss' | null;
      read_tokens: number | null;
      written_tokens: number | null;
      base_tokens: number | null;
      later_misses?: number;
    };
    host?: string;
    exit_code: number | null;
    signal: string | null;
    answer: string | null;
    output: unknown;
    note: string | null;
    files_changed: string[] | null;
    check: { command: string; ok: boolean; exit_code: number | null; output: string } | null;
    review?: { approve: boolean; reason: string } | null;
    survivors: { pid: number; name: string }[];
    warnings: string[];
    limit_resets_at: string | null;
    forced: boolean | null;
    head_at_launch: string | null;
    warm_until_at_launch: string | null;
    retry_of: string | null;
    review_of: string | null;
    worktree: string | null;
    branch: string | null;
    sandbox: boolean | null;
    merged: boolean | null;
    landing: 'merged' | 'unmerged' | 'unchanged' | 'superseded' | 'discarded' | 'dropped' | null;
    heartbeat_at?: string | null;
    activity?: string | null;
    supervisor_pid?: number | null;
    agent_pid?: number | null;
    approvals?: { request: string; tool: string; input: unknown }[];
    brief: string | null;
    task: Record<string, unknown> | null;
  };
  omitted?: string;
  next: string | null;
};

export type LogsReply = Outcome & {
  job: string;
  status: Status;
  entries: LogEntry[];
  cursor: number;
  more: boolean;
  stderr?: string;
  next: string | null;
};

export type UsageReply = Outcome & {
  jobs: number;
  total_usd: number | null;
  estimated_usd: number;
  unpriced_jobs: number;
  by_kind: Record<string, number | null>;
  tokens: {
    input_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    output_tokens: number;
  };
  cache: { hit: number; partial: number; miss: number };
  hit_rate: number | null;
  saved_usd: number | null;
  reread_usd: number | null;
  limit_windows: { window: string; utilization: number | null; resets_at: string | null }[];
  rows: {
    job?: string | null;
    name?: string | null;
    base?: string | null;
    model?: string | null;
    day?: string | null;
    run?: string | null;
    kind?: string | null;
    status?: string | null;
    jobs: number;
    cost_usd: number | null;
    estimated_usd: number;
    input_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    output_tokens: number;
    hit: number;
    partial: number;
    miss: number;
  }[];
  saved_note: string;
  by: 'job' | 'name' | 'base' | 'model' | 'day' | 'run';
  runs?: number;
  running_usd: number;
  budget_usd: number | null;
  prices?: {
    model: string;
    input: number;
    cache_read: number;
    cache_write: number;
    cache_write_1h: number;
    output: number;
    long_prompts?: {
      above_tokens: number;
      input: number;
      cache_read: number;
      cache_write: number;
      cache_write_1h: number;
      output: number;
    }[];
    service_tiers?: Record<string, number>;
    source: 'built_in' | 'run';
  }[];
  omitted?: string;
  warnings?: string[];
};

export type SendReply = Outcome & { job: string; delivered: boolean; next: string };

export type ApproveReply = Outcome & {
  job: string;
  request: string;
  allowed: boolean;
  next: string;
};

export type KillReply = Outcome & Ended;

export type ResumeReply = Outcome & {
  released: string[];
  resumed_jobs: number;
  attention: Attention[];
  next: string;
};

export type RenewReply = Outcome & {
  job: string;
  remaining_s: number;
  deadline_at: string | null;
  next: string;
};

export type PingReply = Outcome & {
  pings: {
    base: string;
    action: 'ping' | 'revive' | 'skipped';
    reason: string | null;
    warm_until: string | null;
    keep_warm_until: string | null;
  }[];
  jobs: ShortJob[];
};

export type ExpireReply = Outcome & {
  bases: string[];
  jobs: {
    job: string;
    name: string;
    status: Status;
    host?: string;
    reason?: Reason;
    reason_detail?: string;
    hint?: string;
    mended?: true;
    review?: { approve: boolean; reason: string };
    answer?: string;
    output?: unknown;
    truncated?: true;
    note?: string;
    cost_usd?: number;
    cost_estimated?: true;
    cache?: { verdict: 'hit' | 'partial' | 'miss' };
    files_changed?: string[];
    merged?: boolean;
    landing?: 'superseded' | 'discarded' | 'dropped';
    denials?: number;
    survivors?: { pid: number; name: string }[];
    warnings?: string[];
    activity?: string;
    run?: string;
  }[];
  snapshot: { job: string; pid: number; name: string }[];
  survivors: { job: string; pid: number; name: string }[];
  attention: Attention[];
  omitted?: string;
};

export type DiffReply = Outcome &
  (
    | {
        name: string;
        branch: string;
        worktree: string | null;
        from: string;
        to: string;
        files: {
          path: string;
          change: 'added' | 'modified' | 'deleted' | 'renamed';
          old_path?: string;
          insertions: number | null;
          deletions: number | null;
        }[];
        insertions: number;
        deletions: number;
        uncommitted: string[];
        patch?: string;
        omitted?: number;
        truncated?: true;
        next: string | null;
      }
    | {
        forks: {
          name: string;
          branch: string;
          worktree: string | null;
          from: string;
          to: string;
          files: {
            path: string;
            change: 'added' | 'modified' | 'deleted' | 'renamed';
            old_path?: string;
            insertions: number | null;
            deletions: number | null;
          }[];
          insertions: number;
          deletions: number;
          uncommitted: string[];
          patch?: string;
          omitted?: number;
        }[];
        insertions: number;
        deletions: number;
        omitted?: number;
        truncated?: true;
        next: string | null;
      }
  );

export type MergeReply = Outcome & {
  into: string;
  commit: string;
  merged: { name: string; commit: string; subject?: string; resolved?: true }[];
  left_out: {
    name: string;
    reason:
      | 'conflict'
      | 'check_failed'
      | 'setup_failed'
      | 'timeout'
      | 'dependency_failed'
      | 'unresolved'
      | 'not_ok'
      | 'unfinished'
      | 'uncommitted'
      | 'no_branch'
      | 'needs_working_tree'
      | 'dropped'
      | 'undecided'
      | 'superseded';
    reason_detail: string;
    files: string[];
    omitted_files?: number;
    output?: string;
  }[];
  skipped: {
    name: string;
    reason:
      | 'conflict'
      | 'check_failed'
      | 'setup_failed'
      | 'timeout'
      | 'dependency_failed'
      | 'unresolved'
      | 'not_ok'
      | 'unfinished'
      | 'uncommitted'
      | 'no_branch'
      | 'needs_working_tree'
      | 'dropped'
      | 'undecided'
      | 'superseded';
    reason_detail: string;
    files: string[];
    omitted_files?: number;
    output?: string;
  }[];
  already_merged: string[];
  unchanged: string[];
  checks: number;
  undo?: string;
  previous?: string;
  dry_run?: true;
  omitted?: number;
  warnings?: string[];
  next: string | null;
};

export type DropReply = Outcome & {
  forks: string[];
  omitted?: number;
  undone?: true;
  warnings?: string[];
  next: string | null;
};

export type CleanReply = Outcome & {
  removed: {
    name: string;
    branch: string;
    commit: string | null;
    discarded?: true;
    superseded_by?: string;
    abandoned?: string;
  }[];
  kept: {
    name: string;
    reason:
      | 'unfinished'
      | 'open'
      | 'checked_out'
      | 'unmerged'
      | 'uncommitted'
      | 'git_failed'
      | 'not_removable';
    reason_detail: string;
    abandoned?: string;
  }[];
  omitted?: number;
  raw_output?: { jobs: number; bytes: number };
  transcripts?: { forks: number; bytes: number };
  dry_run?: true;
  warnings?: string[];
  next: string | null;
};

export type Status = 'queued' | 'running' | 'ok' | 'failed' | 'killed' | 'timeout' | 'lost';

export type Reason =
  | 'spawn_failed'
  | 'auth'
  | 'usage_limit'
  | 'api_error'
  | 'prompt_too_long'
  | 'model_refused'
  | 'session_missing'
  | 'no_result'
  | 'agent_error'
  | 'setup_failed'
  | 'save_failed'
  | 'check_failed'
  | 'dependency_failed'
  | 'bad_output'
  | 'blocked'
  | 'out_of_scope'
  | 'review_failed'
  | 'requested'
  | 'expired'
  | 'orphaned'
  | 'stalled'
  | 'budget'
  | 'supervisor_died'
  | 'rebooted'
  | 'record_damaged';

export type Job = {
  job: string;
  name: string;
  kind: 'train' | 'fork' | 'continue' | 'seal' | 'ping' | 'revive' | null;
  base: string | null;
  status: Status;
  reason: Reason | null;
  reason_detail: string | null;
  api_error_status: number | null;
  shared_fault?: 'credit' | 'overload' | 'missing_program';
  hint: string | null;
  created_at: string | null;
  started_at: string | null;
  ended_at: string | null;
  session_id: string | null;
  model: string | null;
  turns: number | null;
  denials: { tool: string; input: unknown; rule?: string }[];
  usage: {
    input_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    output_tokens: number;
  } | null;
  cost_usd: number | null;
  cost_estimated: boolean;
  cache: {
    verdict: 'hit' | 'partial' | 'miss' | null;
    read_tokens: number | null;
    written_tokens: number | null;
    base_tokens: number | null;
    later_misses?: number;
  };
  host?: string;
  exit_code: number | null;
  signal: string | null;
  answer: string | null;
  output: unknown;
  note: string | null;
  files_changed: string[] | null;
  check: { command: string; ok: boolean; exit_code: number | null; output: string } | null;
  review?: { approve: boolean; reason: string } | null;
  survivors: { pid: number; name: string }[];
  warnings: string[];
  limit_resets_at: string | null;
  forced: boolean | null;
  head_at_launch: string | null;
  warm_until_at_launch: string | null;
  retry_of: string | null;
  review_of: string | null;
  worktree: string | null;
  branch: string | null;
  sandbox: boolean | null;
  merged: boolean | null;
  landing: 'merged' | 'unmerged' | 'unchanged' | 'superseded' | 'discarded' | 'dropped' | null;
  heartbeat_at?: string | null;
  activity?: string | null;
  supervisor_pid?: number | null;
  agent_pid?: number | null;
  approvals?: { request: string; tool: string; input: unknown }[];
};

export type ShortJob = {
  job: string;
  name: string;
  status: Status;
  host?: string;
  reason?: Reason;
  reason_detail?: string;
  hint?: string;
  mended?: true;
  review?: { approve: boolean; reason: string };
  answer?: string;
  output?: unknown;
  truncated?: true;
  note?: string;
  cost_usd?: number;
  cost_estimated?: true;
  cache?: { verdict: 'hit' | 'partial' | 'miss' };
  files_changed?: string[];
  merged?: boolean;
  landing?: 'superseded' | 'discarded' | 'dropped';
  denials?: number;
  survivors?: { pid: number; name: string }[];
  warnings?: string[];
  activity?: string;
};

export type Attention = {
  kind:
    | 'approval'
    | 'registry'
    | 'auth'
    | 'credit'
    | 'billing'
    | 'cache_misses'
    | 'orphaned'
    | 'missing_program'
    | 'overload'
    | 'usage_limit'
    | 'usage_window'
    | 'on_done'
    | 'unresponsive'
    | 'stall'
    | 'omitted';
  job: string | null;
  message: string;
  next: string | null;
  request?: string;
  tool?: string;
  input?: unknown;
  resets_at?: string | null;
};

export type LogEntry = {
  type: 'message' | 'tool_call' | 'tool_result' | 'notice' | 'output';
  step?: 'setup' | 'check';
  text?: string;
  tool?: string;
  input?: unknown;
  failed?: true;
  truncated?: true;
};

export type LaunchedOrWaited =
  | {
      jobs: { job: string; name: string; status: Status }[];
      skipped?: { job: string; name: string; status: Status }[];
      omitted?: number;
      orphan_after_s: number | null;
      warnings?: string[];
      estimate_usd?: number | null;
      next: string | null;
    }
  | {
      results: ShortJob[];
      running: number;
      queued: number;
      undelivered: number;
      hint?: string;
      attention: Attention[];
      spent_usd: number;
      campaign?: {
        file: string;
        into: string;
        status:
          | 'running'
          | 'interrupted'
          | 'done'
          | 'pilot'
          | 'no_progress'
          | 'rounds'
          | 'budget'
          | 'list_failed'
          | 'held'
          | 'killed';
        error?: string;
        left: number | null;
      };
      warnings?: string[];
      next: string | null;
      estimate_usd?: number | null;
    };

export type Ended = {
  jobs: {
    job: string;
    name: string;
    status: Status;
    host?: string;
    reason?: Reason;
    reason_detail?: string;
    hint?: string;
    mended?: true;
    review?: { approve: boolean; reason: string };
    answer?: string;
    output?: unknown;
    truncated?: true;
    note?: string;
    cost_usd?: number;
    cost_estimated?: true;
    cache?: { verdict: 'hit' | 'partial' | 'miss' };
    files_changed?: string[];
    merged?: boolean;
    landing?: 'superseded' | 'discarded' | 'dropped';
    denials?: number;
    survivors?: { pid: number; name: string }[];
    warnings?: string[];
    activity?: string;
    run?: string;
  }[];
  snapshot: { job: string; pid: number; name: string }[];
  survivors: { job: string; pid: number; name: string }[];
  attention: Attention[];
  omitted?: string;
};
