// What `--sandbox` and `--read-only` need, and what they rule out.

import { tmpdir } from 'node:os';

import type { Driver } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import type { GivenSettings, JobSettings } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { Program } from '../../system/processes/platform.ts';
import { askProgram } from '../../system/programs/capture.ts';
import { CONFINEMENT_INSTALL_HINT, confinementProbes } from '../../system/programs/confine.ts';
import { assertNoInstalledCopy } from '../../workspace/checkout-routes.ts';
import { confinesChecks } from '../../workspace/project-command.ts';
import { allowedPath } from '../../workspace/sandbox.ts';

const PROBE_TIMEOUT_S = 20;
const WITHOUT_SANDBOX = 'Or leave out --sandbox, and allow commands with --allowed-tools.';
const HOST = /^(\*\.)?[\w-]+(\.[\w-]+)*(:\d+)?$/;
const SANDBOX_FLAGS = ['allow_host', 'allow_read', 'allow_write', 'unconfined_checks'] as const;
const EDIT_RULE = /^(Edit|Write|MultiEdit|NotebookEdit)(\(|$)/;
const SHELL_RULE = /^(Bash|PowerShell)(\(|$)/;

export function assertSandboxWorks(driver: Driver, binary: string, env: NodeJS.ProcessEnv): void {
  const { sandbox } = driver;
  const probes = sandbox?.probes(binary, process.platform);
  if (!sandbox || !probes) {
    throw new ForksError(
      'sandbox_unavailable',
      `forks cannot use a sandbox of ${driver.title} on this system.`,
      `On Windows, run forks in WSL 2. ${sandbox?.alternative ?? WITHOUT_SANDBOX}`,
    );
  }
  const broken = firstBroken(probes, env);
  if (!broken) return;
  throw new ForksError(
    'sandbox_unavailable',
    `The sandbox of ${driver.title} cannot start: ${broken.file} is missing, or may not run here.`,
    sandbox.installHint,
  );
}

/** Refuses what would otherwise fail, or pass wrongly, only after the agent has been paid. */
export function assertCommandsWork(
  settings: JobSettings,
  baseFolder: string,
  env: NodeJS.ProcessEnv,
): void {
  if (settings.remote) return;
  const { check, setup, sandbox, worktree } = settings;
  if (worktree && check !== undefined && setup === undefined) {
    assertNoInstalledCopy(checkoutTop(baseFolder) ?? baseFolder, env);
  }
  const folders = sandbox ? (settings.allow_write ?? []) : [];
  const missing = folders.find((given) => !statIfPresent(allowedPath(given, env))?.isDirectory());
  if (missing) throw conflict(`--allow-write ${missing} is not a folder.`);
  if (confinesChecks(settings) && (check ?? setup) !== undefined) assertChecksConfinable(env);
}

/** A list of tasks asks once for each set of settings. */
let canConfine = false;

function assertChecksConfinable(env: NodeJS.ProcessEnv): void {
  const probes = confinementProbes(process.platform);
  canConfine ||= probes !== null && !firstBroken(probes, env);
  if (canConfine) return;
  throw new ForksError(
    'sandbox_unavailable',
    'The sandbox for checks and setups cannot start here.',
    `${CONFINEMENT_INSTALL_HINT} On Windows, run forks in WSL 2.`,
  );
}

function firstBroken(probes: Program[], env: NodeJS.ProcessEnv): Program | undefined {
  const options = { cwd: tmpdir(), env: scrub(env), timeoutS: PROBE_TIMEOUT_S };
  return probes.find((probe) => askProgram(probe, options) === null);
}

/**
 * Takes out what would undo a job's confinement. A saved default gives way, and what was asked for
 * in the same breath is refused.
 */
export function confine(settings: JobSettings, given: GivenSettings): JobSettings {
  const { sandbox, read_only: isReadOnly } = settings;
  const needless = SANDBOX_FLAGS.find((key) => given[key]);
  if (!sandbox && needless) throw conflict(`--${needless.replace('_', '-')} needs --sandbox.`);
  const badHost = given.allow_host?.find((host) => !HOST.test(host));
  if (badHost !== undefined) {
    throw conflict(`--allow-host cannot be "${badHost}": give a name, such as *.example.com.`);
  }
  if (!sandbox && !isReadOnly) return settings;

  const flag = isReadOnly ? '--read-only' : '--sandbox';
  const undoes = (rule: string) => EDIT_RULE.test(rule) || (!sandbox && SHELL_RULE.test(rule));
  const rule = given.allowed_tools?.find(undoes);
  if (rule !== undefined) {
    const advice = SHELL_RULE.test(rule) ? ' With --sandbox, it may run any command.' : '';
    throw conflict(`--allowed-tools ${rule} would undo ${flag}.${advice}`);
  }
  if ((given.permission_mode ?? 'dontAsk') !== 'dontAsk') {
    throw conflict(`--permission-mode would undo ${flag}.`);
  }
  const allowed = settings.allowed_tools.filter((saved) => !undoes(saved));
  return { ...settings, permission_mode: undefined, allowed_tools: allowed };
}

function conflict(message: string): ForksError {
  return new ForksError('bad_usage', message, 'Change the flags, and run the command again.');
}
