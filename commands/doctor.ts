import { linkSync, mkdtempSync, renameSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { DRIVERS } from '../drivers/catalog.ts';
import { readBases } from '../registry/bases.ts';
import { readPrices } from '../registry/prices.ts';
import type { Run } from '../registry/run.ts';
import { readSettings } from '../registry/settings.ts';
import { statIfPresent } from '../system/files.ts';
import { platform } from '../system/processes/current.ts';
import { Git } from '../workspace/git.ts';
import { type Context, defineCommand, EXIT } from './core/command.ts';
import { openRun } from './core/open-run.ts';
import { agentChecks } from './diagnosis/agent-checks.ts';
import { CheckSchema, check } from './diagnosis/check.ts';
import { liveReport } from './diagnosis/live.ts';
import { LIVE_FLAGS, LiveReportSchema } from './diagnosis/live-report.ts';

const MIN_FREE_MEGABYTES = 200;
/** For `add --sparse`. */
const MIN_GIT = [2, 34] as const;

export const doctor = defineCommand({
  name: 'doctor',
  group: 'Set up',
  summary: 'Check the set-up; each failed check has its fix. Only --live spends',
  effect: 'read',
  maySpend: true,
  cleansUp: true,
  input: LIVE_FLAGS,
  output: v.object({ checks: v.array(CheckSchema), live: v.optional(LiveReportSchema) }),
  examples: ['doctor', 'doctor --live'],

  async run(input, context) {
    const opened = await openRun(input, context);
    const { run } = opened;
    const folder = nearestExisting(run.dir);
    const checks = await Promise.all([
      check('node', 'Install Node 20.19, or 22.12 or later.', nodeVersion),
      check('git', `Install git ${MIN_GIT.join('.')} or later.`, () => gitVersion(context)),
      ...DRIVERS.flatMap((driver) => agentChecks(driver, run, context)),
      check('records', 'Repair that file.', () => readRecords(run)),
      check('file_system', 'Put the run on a local disk that you can write to, with --run.', () =>
        tryFileSystem(folder),
      ),
      check('disk_space', 'Free some space; `forks clean` may help.', () => freeSpace(folder)),
      check('processes', 'Install ps, or mount /proc.', seeOwnProcess),
    ]);
    const live = (await liveReport(opened, input)) ?? undefined;
    const hasFailed = [...checks, ...(live?.steps ?? [])].some(({ ok }) => ok === false);
    return { data: { checks, live }, exitCode: hasFailed ? EXIT.failed : EXIT.done };
  },
});

function nodeVersion(): string {
  if (!Reflect.get(process.features, 'require_module'))
    throw new Error(`Node ${process.version} is too old.`);
  return process.version;
}

function gitVersion({ cwd, env }: Context): string {
  const version = new Git(cwd, env).ask('--version');
  if (version === null) throw new Error('git was not found.');
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  const [neededMajor, neededMinor] = MIN_GIT;
  if ((major - neededMajor || minor - neededMinor) < 0) throw new Error(`${version} is too old.`);
  return version;
}

function readRecords(run: Run): string {
  readSettings(run);
  readPrices(run);
  readBases(run, (error) => {
    throw error;
  });
  return run.exists() ? `The run ${run.dir} can be read.` : 'There is no run yet.';
}

/** Results rest on hard links, and every other record on renames. */
function tryFileSystem(folder: string): string {
  const scratch = mkdtempSync(join(folder, '.forks-doctor-'));
  try {
    writeFileSync(join(scratch, 'a'), 'probe', { flush: true });
    linkSync(join(scratch, 'a'), join(scratch, 'b'));
    renameSync(join(scratch, 'b'), join(scratch, 'c'));
    return `${folder} is writable, and has hard links.`;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function freeSpace(folder: string): string {
  const { bavail, bsize } = statfsSync(folder);
  const megabytes = Math.floor((bavail * bsize) / 1e6);
  if (megabytes < MIN_FREE_MEGABYTES) throw new Error(`Only ${megabytes} MB are free.`);
  return `${megabytes} MB are free.`;
}

async function seeOwnProcess(): Promise<string> {
  const table = await platform.list();
  if (!table.some(({ pid }) => pid === process.pid))
    throw new Error('The process table cannot be read.');
  return `The ${platform.name} back end sees ${table.length} processes.`;
}

function nearestExisting(path: string): string {
  return statIfPresent(path) ? path : nearestExisting(dirname(path));
}
