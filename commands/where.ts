import * as v from 'valibot';
import { driverNamed } from '../drivers/catalog.ts';
import { isDropped, scrub } from '../drivers/environment.ts';
import { locateAgent } from '../drivers/locate.ts';
import { checkoutTop } from '../registry/checkout.ts';
import { BASE_FLAGS, readSettings } from '../registry/settings.ts';
import { agentVersion, tooOld } from '../supervisor/bases/agent-program.ts';
import { defineCommand } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { ByteBudget } from './core/size.ts';
import { baseFlagsOf } from './input/base-settings.ts';

export const where = defineCommand({
  name: 'where',
  group: 'Set up',
  summary: 'Show which agent would run, who would be billed, and with which variables',
  effect: 'read',
  input: { driver: BASE_FLAGS.driver, binary: BASE_FLAGS.binary, model: BASE_FLAGS.model },
  output: v.object({
    driver: v.string(),
    binary: v.string(),
    version: v.nullable(v.string()),
    found_by: v.string(),
    billing: v.string(),
    run: v.string(),
    cwd: v.string(),
    /** Names only. */
    env: v.object({ dropped: v.array(v.string()), kept: v.array(v.string()) }),
    warnings: v.array(v.string()),
    omitted: v.optional(v.string()),
  }),
  examples: ['where'],

  async run(input, context) {
    const { run, full } = await openRun(input, context);
    const settings = readSettings(run, baseFlagsOf(input, context));
    const driver = driverNamed(settings.driver);
    const { binary, foundBy } = locateAgent(driver, settings.binary, context);
    const version = agentVersion(binary, context.env);
    const at = {
      env: scrub(context.env),
      cwd: settings.cwd ?? checkoutTop(context.cwd) ?? context.cwd,
      trustsProject: settings.trust_project,
    };
    const warnings = [
      ...driver.diagnosis.warnings(at, settings.model ?? null),
      driver.diagnosis.policyWarning?.(at),
      version === null
        ? `${binary} gave no version. Is it ${driver.title}?`
        : tooOld(driver, version),
    ].filter((warning) => typeof warning === 'string');

    const names = Object.keys(context.env).sort();
    const env = new ByteBudget(full).share({
      dropped: names.filter(isDropped),
      kept: Object.keys(at.env).sort(),
    });
    const isCut = env.dropped.length + env.kept.length < names.length;
    return {
      data: {
        driver: driver.name,
        binary,
        version,
        found_by: foundBy,
        billing: driver.billing(at).path,
        run: run.dir,
        cwd: at.cwd,
        env,
        warnings,
        omitted: isCut ? 'Some variables did not fit: add --full.' : undefined,
      },
    };
  },
});
