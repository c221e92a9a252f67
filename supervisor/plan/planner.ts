import type { OpenRun } from '../../commands/core/open-run.ts';
import { assertOffered, assertSupported } from '../../commands/input/base-settings.ts';
import type { DueTask } from '../../commands/launching/fork-selection.ts';
import { atRow, type Task } from '../../commands/tasks/task.ts';
import { driverNamed } from '../../drivers/catalog.ts';
import type { Base } from '../../registry/bases.ts';
import {
  type GivenSettings,
  type JobSettings,
  jobSettingsOf,
  mergeSettings,
  readSettings,
  type Settings,
} from '../../registry/settings.ts';
import { Git } from '../../workspace/git.ts';
import { billingFor } from '../bases/billing.ts';
import { warmUntil } from '../bases/warmth.ts';
import {
  assertAffordable,
  assertPriced,
  assertRunnable,
  baseDrifted,
  changeWarnings,
  driftFor,
  placeWarnings,
} from './checks.ts';
import { frameTask } from './prompts.ts';
import type { Submission } from './submit.ts';
import { planWorktrees, type WorktreePlan } from './worktrees.ts';

type Flags = GivenSettings & { force?: boolean };

/** Turns tasks into jobs of one base. Making it checks the command's flags, and spends nothing. */
export class ForkPlan {
  readonly #opened: OpenRun;
  readonly #base: Base;
  readonly #flags: Flags;
  readonly #common;
  readonly #changes: string[];
  /** Rows mostly share their settings, and checking them can mean running the agent. */
  readonly #checked = new Map<string, JobSettings>();
  readonly #offeredModes = new Set<string | undefined>();
  #worktrees: WorktreePlan | undefined;
  #hasDrifted = false;

  constructor(opened: OpenRun, base: Base, flags: Flags) {
    const { run, context } = opened;
    const { profile } = base;
    this.#opened = opened;
    this.#base = base;
    this.#flags = flags;
    assertRunnable(profile, base.name);
    assertAffordable(run, readSettings(run, flags), profile);
    this.#settingsWith({});

    const billing = billingFor(profile, context.env);
    this.#changes = changeWarnings(base, billing, context.env);
    this.#common = {
      base: base.name,
      kind: 'fork',
      driver: profile.driver,
      billing,
      forced: flags.force ?? false,
      head_at_launch: new Git(profile.cwd, context.env).head(),
      warm_until_at_launch: warmUntil(base),
    } as const;
  }

  get warnings(): string[] {
    const misplaced = placeWarnings(this.#base, this.#opened.context.cwd);
    return [...misplaced, ...this.#changes, ...(this.#worktrees?.warnings ?? [])];
  }

  /** Each set of settings that some task has. */
  get settings(): JobSettings[] {
    return [...this.#checked.values()];
  }

  get mayMissCache(): boolean {
    return this.#hasDrifted || this.#changes.length > 0;
  }

  /** Does the slow part of `submission`, which then need not happen under the run's lock. */
  check(task: Task): void {
    atRow(task.where, () => {
      assertSupported(driverNamed(this.#base.profile.driver), { image: task.images });
      this.#settingsWith(task.settings);
    });
  }

  submission({ name, prompt, after, images, settings: own, previous }: DueTask): Submission {
    const settings = this.#settingsWith(own);
    const fresh = settings.worktree ? this.#worktrees?.worktreeOf(name) : undefined;
    // What a failed attempt has done is on its branch, so the next one goes on there.
    const kept = previous?.worktree;
    const worktree = kept ? { ...kept, from: (fresh ?? kept).from } : (fresh ?? null);
    return {
      spec: { ...this.#common, name, settings, worktree, after, images },
      brief: prompt,
      prompt: frameTask(this.#opened.run, 'fork', { name, worktree }, prompt),
    };
  }

  #settingsWith(own: GivenSettings): JobSettings {
    const key = JSON.stringify(own);
    const settings = this.#checked.get(key) ?? this.#checkSettings(own);
    this.#checked.set(key, settings);
    return settings;
  }

  #checkSettings(own: GivenSettings): JobSettings {
    const { run, context } = this.#opened;
    const { name, profile } = this.#base;
    const driver = driverNamed(profile.driver);
    const merged = withOwnSettings(readSettings(run, this.#flags), own);
    const settings = jobSettingsOf(merged);
    assertSupported(driver, settings);
    assertPriced(run, merged, profile);

    const mode = own.permission_mode ?? this.#flags.permission_mode;
    if (!this.#offeredModes.has(mode)) {
      assertOffered(driver, profile.binary, { permission_mode: mode }, context);
      this.#offeredModes.add(mode);
    }
    const drift = driftFor(this.#base, settings, context.env);
    if (drift.length > 0 && !this.#flags.force) throw baseDrifted(name, drift);
    this.#hasDrifted ||= drift.length > 0;

    if (settings.worktree) this.#worktrees ??= planWorktrees(this.#opened, this.#base);
    return settings;
  }
}

/** A row adds to the lists, or it would lift what the command denies to every task. */
function withOwnSettings(shared: Settings, own: GivenSettings): GivenSettings {
  return mergeSettings(shared, own, {
    allowed_tools: [...shared.allowed_tools, ...(own.allowed_tools ?? [])],
    disallowed_tools: [...shared.disallowed_tools, ...(own.disallowed_tools ?? [])],
    spare: [...shared.spare, ...(own.spare ?? [])],
  });
}
