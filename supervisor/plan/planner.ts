import { driverNamed } from '../../drivers/catalog.ts';
import { binaryOf } from '../../drivers/installation.ts';
import type { Base } from '../../registry/bases.ts';
import type { Run } from '../../registry/run.ts';
import type { Profile } from '../../registry/session.ts';
import type { GivenSettings, JobSettings } from '../../registry/settings.ts';
import { jobSettingsOf, mergeSettings, readSettings } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';
import { Git } from '../../workspace/git.ts';
import { billingFor } from '../bases/billing.ts';
import { warmUntil } from '../bases/warmth.ts';
import {
  agentWarnings,
  assertAffordable,
  assertOffered,
  assertPriced,
  assertRunnable,
  assertSupported,
  baseDrifted,
  changeWarnings,
  driftFor,
  leftOffWarnings,
  placeWarnings,
} from './checks.ts';
import { assertSandboxWorks, confine } from './sandbox.ts';

/** The command that asks for jobs. */
export interface Caller {
  run: Run;
  env: NodeJS.ProcessEnv;
  cwd: string;
}

export type LaunchFlags = GivenSettings & { force?: boolean };

export interface PlanSubject {
  /** The base that the jobs belong to. */
  name: string;
  profile: Profile;
  /** The base whose cached prefix they read. Null for a fresh training. */
  source: Base | null;
  /** They go on in a session of their own, so drift is only worth a warning. */
  isResuming?: boolean;
  /** Settings of an earlier job, which lie between the run's and the command's. */
  inherited?: GivenSettings;
  /** Settings that no layer can change. */
  fixed?: Partial<JobSettings>;
}

/** Merges and checks the settings of one command's jobs, whatever their kind. It spends nothing. */
export class Planner {
  readonly warnings: string[];
  /** What the specs of all its jobs share. */
  readonly common;
  /** Something has changed that the cache may depend on. */
  mayMissCache: boolean;
  readonly #caller: Caller;
  readonly #subject: PlanSubject;
  readonly #flags: LaunchFlags;
  /** Tasks mostly share their settings, and checking them can mean running the agent. */
  readonly #checked = new Map<string, JobSettings>();
  readonly #offeredModes = new Set<string | undefined>();

  #hasSandbox = false;

  constructor(caller: Caller, subject: PlanSubject, flags: LaunchFlags) {
    const { run, env, cwd } = caller;
    const { name, profile, source } = subject;
    this.#caller = caller;
    this.#subject = subject;
    this.#flags = flags;
    assertRunnable(profile, name, env);
    assertAffordable(run, readSettings(run, flags), profile);

    const { trust_project: trustsProject } = readSettings(run, subject.inherited ?? {}, flags);
    const billing = billingFor(profile, env, trustsProject);
    const changes = source ? changeWarnings(source, billing, env) : [];
    this.mayMissCache = changes.length > 0;
    this.warnings = [
      ...(source ? placeWarnings(source, cwd) : []),
      ...changes,
      ...agentWarnings(profile, env),
      ...(source?.pin_failure ? [source.pin_failure] : []),
    ];
    this.common = {
      base: name,
      driver: profile.driver,
      billing,
      forced: flags.force ?? false,
      head_at_launch: new Git(profile.cwd, env).head(),
      warm_until_at_launch: source && warmUntil(source),
    };
  }

  /** Each set of settings that some job has. */
  get allSettings(): JobSettings[] {
    return [...this.#checked.values()];
  }

  /**
   * @param own What one job sets, over the command's flags.
   * @param saved What the job that it repeats had. Like a default, it gives way to the flags.
   */
  settingsWith(own: GivenSettings, images: string[] = [], saved: GivenSettings = {}): JobSettings {
    assertSupported(driverNamed(this.#subject.profile.driver), { image: images });
    const key = JSON.stringify([own, saved]);
    const settings = this.#checked.get(key) ?? this.#check(own, saved);
    this.#checked.set(key, settings);
    return settings;
  }

  #check(own: GivenSettings, saved: GivenSettings): JobSettings {
    const { run, env } = this.#caller;
    const { profile, source, isResuming, inherited = {} } = this.#subject;
    const driver = driverNamed(profile.driver);
    const merged = readSettings(run, inherited, saved, this.#flags, own);
    if ((inherited.sandbox || saved.sandbox) && !merged.sandbox) {
      const hint = 'Start a new fork, if it must work without one.';
      throw new ForksError('bad_usage', 'A fork that has had a sandbox keeps it.', hint);
    }
    const given = mergeSettings(this.#flags, own);
    const settings = confine({ ...jobSettingsOf(merged), ...this.#subject.fixed }, given);
    assertSupported(driver, settings);
    assertPriced(run, merged, profile);
    if (settings.sandbox && !settings.remote && !this.#hasSandbox) {
      assertSandboxWorks(driver, binaryOf(profile, env), env);
      this.#hasSandbox = true;
    }
    const worktreeFlag = (given.copy && '--copy') || (given.keep_generated && '--keep-generated');
    if (worktreeFlag && !settings.worktree && !inherited.worktree) {
      throw new ForksError('bad_usage', `${worktreeFlag} needs a worktree.`, 'Add --worktree.');
    }

    const mode = own.permission_mode ?? this.#flags.permission_mode;
    if (!this.#offeredModes.has(mode)) {
      const effort = source ? undefined : (profile.effort ?? undefined);
      assertOffered(driver, binaryOf(profile, env), { permission_mode: mode, effort }, env);
      this.#offeredModes.add(mode);
    }
    const leftOff = leftOffWarnings(profile, settings, env);
    this.warnings.push(...leftOff.filter((warning) => !this.warnings.includes(warning)));
    const drift = source ? driftFor(source, settings, env) : [];
    if (!source || drift.length === 0) return settings;
    if (isResuming) this.warnings.push(...drift.map((reason) => `Since training, ${reason}.`));
    else if (!this.#flags.force) throw baseDrifted(source.name, drift, leftOff);
    this.mayMissCache = true;
    return settings;
  }
}

/** What `--after` means: wait for these forks, need them `ok`, and start from their branches. */
export function dependenciesOn(names: string[]) {
  return { after: names, needs_ok: names, starts_from: names };
}

export function assertNoBaseSchema({ json_schema: schema }: Profile): void {
  if (schema === null) return;
  throw new ForksError(
    'unsupported',
    'This base was trained with --json-schema, which fixes the form of every answer.',
    'Leave out --answer-schema, or train a base without --json-schema.',
  );
}
