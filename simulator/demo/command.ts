import * as v from 'valibot';
import { defineCommand } from '../../commands/core/command.ts';
import { usage } from '../../commands/usage.ts';
import { driverNamed } from '../../drivers/catalog.ts';
import { locateAgent } from '../../drivers/locate.ts';
import { flag } from '../../registry/fields.ts';
import { BASE_FLAGS, DEFAULT_SETTINGS } from '../../registry/settings.ts';

export const demo = defineCommand({
  name: 'demo',
  group: 'Set up',
  summary: 'Tour forks with the real agent and a simulated model: no key, no network',
  effect: 'write',
  cleansUp: true,
  input: {
    driver: BASE_FLAGS.driver,
    binary: BASE_FLAGS.binary,
    board: v.optional(flag('Go slowly, show the run on the board, and serve it until stopped')),
  },
  output: v.object({
    simulated: v.literal(true),
    notice: v.string(),
    steps: v.array(v.object({ command: v.string(), summary: v.string() })),
    usage: usage.output,
    /** What the simulated API was asked to bill, to compare with `usage.total_usd`. */
    billed_usd: v.number(),
    next: v.string(),
  }),
  examples: ['demo', 'demo --driver codex', 'demo --board'],

  async run(input, context) {
    const driver = driverNamed(input.driver ?? DEFAULT_SETTINGS.driver);
    const { binary } = locateAgent(driver, input.binary, context);
    const { runDemo } = await import('./run.ts');
    const outcome = await runDemo({ driver: driver.name, binary }, input.board ?? false, context);
    const notice =
      `The model is simulated: the real ${driver.title} ran against a local stand-in for the API, ` +
      'in a scratch repository. The dollars are simulated too, and nothing was spent.';
    return { data: { simulated: true as const, notice, ...outcome, next: 'forks doctor' } };
  },
});
