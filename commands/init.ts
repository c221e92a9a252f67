import * as v from 'valibot';
import { assertNoSecret } from '../cluster/setup.ts';
import { driverNamed } from '../drivers/catalog.ts';
import { scrub } from '../drivers/environment.ts';
import { locateAgent } from '../drivers/locate.ts';
import { readBases } from '../registry/bases.ts';
import { checkoutTop, isWithin, mainCheckoutTop, withoutLinks } from '../registry/checkout.ts';
import { flag, list } from '../registry/fields.ts';
import { rememberRun } from '../registry/known-runs.ts';
import { withLock } from '../registry/lock.ts';
import type { Run } from '../registry/run.ts';
import {
  type GivenSettings,
  GivenSettingsSchema,
  mergeSettings,
  readSavedSettings,
  type Settings,
  SettingsSchema,
  saveSettings,
} from '../registry/settings.ts';
import { assertOffered, assertPriced } from '../supervisor/plan/checks.ts';
import { toForksError, usageError } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { type Context, defineCommand } from './core/command.ts';
import { locateRun, openRun } from './core/open-run.ts';
import { assertRunFolder } from './core/own-run.ts';
import { resolvePath } from './core/paths.ts';
import { adoptRun } from './core/settle-run.ts';
import { baseFlagsOf } from './input/base-settings.ts';
import { REVIEW_BRIEF_FLAG, readReview } from './input/review.ts';

export const init = defineCommand({
  name: 'init',
  group: 'Set up',
  summary: "Save the run's defaults; it adds to those saved before, and is optional",
  effect: 'write',
  input: {
    ...GivenSettingsSchema.entries,
    ...REVIEW_BRIEF_FLAG,
    unset: v.optional(list('Settings to return to their defaults, such as budget-usd')),
    adopt: v.optional(flag('Trust a run folder that was copied, or was not made here')),
  },
  output: v.object({
    run: v.string(),
    settings: SettingsSchema,
    warnings: v.array(v.string()),
    next: v.string(),
  }),
  examples: ['init --model sonnet --max-parallel 8 --budget-usd 20', 'init --unset budget-usd'],

  async run(input, context) {
    if (input.adopt) {
      const chosen = locateRun(input, context);
      assertRunFolder(chosen);
      await adoptRun(chosen, context);
    }
    const opened = await openRun(input, context);
    const { run } = opened;
    const given = mergeSettings(input, baseFlagsOf(input, context), {
      review: readReview(input, context),
      worktree_dir: input.worktree_dir && worktreeDir(input.worktree_dir, run, context),
    });
    assertNoSecret(given.exchange);
    const unset = (input.unset ?? []).map(settingName);
    const merged = () => mergeSettings(without(readSavedSettings(run), unset), given);

    const settings = v.parse(SettingsSchema, merged());
    const warnings = checkAgent(settings, given, context);
    const bases = readBases(run).filter(({ expired }) => !expired);
    const models = [
      { driver: settings.driver, model: settings.model ?? null },
      ...bases.map(({ profile }) => profile),
    ];
    for (const model of models) assertPriced(run, settings, model);

    run.create();
    rememberRun(run, context.env);
    await withLock(run, (locked) => saveSettings(locked, merged()));
    const next = opened.next(bases.length > 0 ? 'list' : 'train BASE --brief FILE');
    return { data: { run: run.dir, settings, warnings, next } };
  },
});

/** Absolute, because later commands are called from other folders. */
function worktreeDir(given: string, run: Run, { cwd }: Context): string {
  const folder = withoutLinks(resolvePath(given, cwd));
  if (statIfPresent(folder)?.isDirectory() === false) {
    throw usageError('init', `--worktree-dir needs a folder, and ${folder} is a file.`);
  }
  const holder = [checkoutTop(cwd), mainCheckoutTop(cwd), run.dir].find(
    (outer) => outer !== null && isWithin(withoutLinks(outer), folder),
  );
  if (!holder) return folder;
  throw usageError(
    'init',
    `--worktree-dir must lie outside ${holder}, where the project's tools would find the forks' files.`,
  );
}

function settingName(given: string): string {
  const name = given.replace(/^--/, '').replaceAll('-', '_');
  if (Object.hasOwn(GivenSettingsSchema.entries, name)) return name;
  throw usageError('init', `There is no setting "${given}" to unset.`);
}

function without(settings: GivenSettings, names: string[]): GivenSettings {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !names.includes(name)));
}

/** Returns warnings. An agent that is not installed yet is one, unless its path was just given. */
function checkAgent(settings: Settings, given: GivenSettings, context: Context): string[] {
  const driver = driverNamed(settings.driver);
  const cwd = settings.cwd ?? checkoutTop(context.cwd) ?? context.cwd;
  const warnings = driver.diagnosis.warnings(
    { env: scrub(context.env), cwd },
    settings.model ?? null,
  );
  try {
    assertOffered(driver, locateAgent(driver, settings.binary, context).binary, given, context.env);
    return warnings;
  } catch (error) {
    const { code, message, hint } = toForksError(error);
    if (code !== 'binary_missing' || given.binary !== undefined) throw error;
    return [`${message} ${hint}`, ...warnings];
  }
}
