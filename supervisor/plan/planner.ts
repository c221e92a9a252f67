import { driverNamed } from '../../drivers/catalog.ts';
import { binaryOf } from '../../drivers/installation.ts';
import type { Base } from '../../registry/bases.ts';
import { flagName } from '../../registry/fields.ts';
import type { Run } from '../../registry/run.ts';
import type { Profile } from '../../registry/session.ts';
import type { GivenSettings, JobSettings, Terms } from '../../registry/settings.ts';
import { jobSettingsOf, mergeSettings, readSettings } from '../../registry/settings.ts';
import type { Spec } from '../../registry/spec.ts';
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
import { assertJudgeable } from './review.ts';
import { assertCommandsWork, assertSandboxWorks, confine } from './sandbox.ts';

const LIMITS = ['sandbox', 'read_only'] as const;

/** The command that asks for jobs. */
export interface Caller {
  run: Run;
  env: NodeJS.ProcessEnv;
  cwd: string;
}

export type LaunchFlags = GivenSettings & Terms & { force?: boolean };

/** The part of a spec that its launch decides. */
export type Launch = Pick<
  Spec,
  'base' | 'driver' | 'settings' | 'billing' | 'forced' | 'head_at_launch' | 'warm_until_at_launch'
>;

export interface PlanSubject {
  /** The base that the jobs belong to. */
  name: string;
  profile: Profile;
  /** The base whose cached prefix they read. Null for a fresh training. */
  source: Base | null;
  /** They go on in a session of their own, so drift is only worth a warning. */
  isResuming?: boolean;
  /** The `--trust-project` that they inherit, which can decide who pays. */
  wasTrusted?: boolean;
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

    const { trust_project: trustsProject } = readSettings(
      run,
      { trust_project: subject.wasTrusted },
      flags,
    );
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

  get isResuming(): boolean {
    return this.#subject.isResuming ?? false;
  }

  launchWith(own: Terms, images: string[] = [], inherited: Terms = {}): Launch {
    return { ...this.common, settings: this.settingsWith(own, images, inherited) };
  }

  /**
   * @param own What one job sets, over the command's flags.
   * @param inherited What it has from earlier jobs. It lies between the run's settings and the flags.
   */
  settingsWith(own: Terms, images: string[] = [], inherited: Terms = {}): JobSettings {
    assertSupported(driverNamed(this.#subject.profile.driver), { image: images });
    const key = JSON.stringify([own, inherited]);
    const settings = this.#checked.get(key) ?? this.#check(own, inherited);
    this.#checked.set(key, settings);
    return settings;
  }

  #check(own: Terms, inherited: Terms): JobSettings {
    const { run, env } = this.#caller;
    const { profile, source, isResuming } = this.#subject;
    const driver = driverNamed(profile.driver);
    const forAll = readSettings(run, inherited, this.#flags);
    const merged = readSettings(run, inherited, this.#flags, own);
    const lifted = LIMITS.find((limit) => forAll[limit] && !merged[limit]);
    if (lifted) {
      const hint = 'Leave the field empty, or start that task by itself.';
      throw new ForksError('bad_tasks', `A task cannot lift ${flagName(lifted)}.`, hint);
    }
    if (inherited.sandbox && !merged.sandbox) {
      const hint = 'Start a new fork, if it must work without one.';
      throw new ForksError('bad_usage', 'A fork that has had a sandbox keeps it.', hint);
    }
    const given = mergeSettings(this.#flags, own);
    const settings = confine({ ...jobSettingsOf(merged), ...this.#subject.fixed }, given);
    assertSupported(driver, settings);
    assertJudgeable(settings, profile);
    assertPriced(run, merged, profile);
    const needsSandbox = settings.sandbox || driver.sandbox?.isRequired?.(settings);
    if (needsSandbox && !settings.remote && !this.#hasSandbox) {
      assertSandboxWorks(driver, binaryOf(profile, env), env);
      this.#hasSandbox = true;
    }
    assertCommandsWork(settings, profile.cwd, env);
    const worktreeFlag =
      (given.copy && '--copy') ||
      (given.start && '--start') ||
      (given.keep_generated && '--keep-generated');
    if (worktreeFlag && !settings.worktree) {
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

export function assertNoBaseSchema({ json_schema: schema }: Profile): void {
  if (schema === null) return;
  throw new ForksError(
    'unsupported',
    'This base was trained with --json-schema, which fixes the form of every answer.',
    'Leave out --answer-schema, or train a base without --json-schema.',
  );
}
