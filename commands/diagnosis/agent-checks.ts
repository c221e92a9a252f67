// What `doctor` asks about one agent.
import type { Driver, Surroundings } from '../../drivers/core/driver.ts';
import { scrub } from '../../drivers/environment.ts';
import { agentEnv, binaryOf } from '../../drivers/installation.ts';
import { locateAgent } from '../../drivers/locate.ts';
import { readBases } from '../../registry/bases.ts';
import type { Run } from '../../registry/run.ts';
import { DEFAULT_SETTINGS, readSettings } from '../../registry/settings.ts';
import { probeAgent, tooOld, versionIn } from '../../supervisor/bases/agent-program.ts';
import { assertSandboxWorks } from '../../supervisor/plan/sandbox.ts';
import { ForksError, orNull } from '../../system/errors.ts';
import { unlessDamaged } from '../../system/records.ts';
import { type Check, check, Undecided } from './check.ts';

const POLICY_FIX = "Ask the policy's owner to lift that setting, or to deny what jobs must not do.";

export function agentChecks(driver: Driver, run: Run, caller: Surroundings): Promise<Check>[] {
  const settings = unlessDamaged(() => readSettings(run)) ?? DEFAULT_SETTINGS;
  const profile = readBases(run).find(
    (base) => base.profile.driver === driver.name && !base.expired,
  )?.profile;
  const isDefault = settings.driver === driver.name;
  const saved = isDefault ? settings.binary : undefined;
  const locate = () => locateAgent(driver, profile ? binaryOf(profile, caller.env) : saved, caller);
  const binary = orNull(locate)?.binary;
  if (!profile && !isDefault) {
    const detail = `Not in use; ${binary ? `found at ${binary}` : 'not installed'}.`;
    return [check(driver.name, '', () => detail)];
  }
  if (binary === undefined) return [check(driver.name, driver.installHint, () => locate().binary)];

  const at = { env: profile ? agentEnv(profile, caller.env) : scrub(caller.env), cwd: caller.cwd };
  const agent = new AgentCheck(driver, binary, at);
  const upgrade = `Upgrade it. ${driver.installHint}`;
  const login = driver.diagnosis.login(at);
  return [
    check(driver.name, upgrade, () => agent.version()),
    check(`${driver.name}_flags`, upgrade, () => agent.flags()),
    check(`${driver.name}_login`, login.hint, () => agent.login(login.args)),
    ...(driver.diagnosis.policyWarning
      ? [check(`${driver.name}_policy`, POLICY_FIX, () => agent.policy())]
      : []),
    check(`${driver.name}_sandbox`, '', () => agent.sandbox(settings.sandbox === true)),
  ];
}

class AgentCheck {
  readonly #driver: Driver;
  readonly #binary: string;
  readonly #at: Surroundings;

  constructor(driver: Driver, binary: string, at: Surroundings) {
    this.#driver = driver;
    this.#binary = binary;
    this.#at = at;
  }

  async version(): Promise<string> {
    const version = versionIn((await this.#ask(['--version'])) ?? '');
    if (version === null) throw new Error(`${this.#binary} gives no version.`);
    const complaint = tooOld(this.#driver, version);
    if (complaint) throw new Error(complaint);
    return `${this.#driver.title} ${version} at ${this.#binary}`;
  }

  async flags(): Promise<string> {
    const { help } = this.#driver.diagnosis;
    const text = (await this.#ask(help.args)) ?? '';
    const missing = help.neededFlags.filter((flag) => !text.includes(flag));
    if (missing.length > 0) throw new Error(`It lacks ${missing.join(', ')}.`);
    return 'It has every flag that forks needs.';
  }

  async login(args: string[] | null): Promise<string> {
    if (args && (await this.#ask(args)) === null) throw new Error('It has no credentials.');
    return `Billing path: ${this.#driver.billing(this.#at).path}. The credentials were not tried.`;
  }

  policy(): string {
    const warning = this.#driver.diagnosis.policyWarning?.(this.#at);
    if (warning) throw new Error(warning);
    return 'No policy file sets aside the rules that forks gives it.';
  }

  /** A missing sandbox is a fault only where the run asks for one. */
  sandbox(isNeeded: boolean): string {
    try {
      assertSandboxWorks(this.#driver, this.#binary, this.#at.env);
      return 'Its sandbox starts, so --sandbox can be used.';
    } catch (error) {
      if (isNeeded || !(error instanceof ForksError)) throw error;
      return `Only --sandbox needs this. ${error.message} ${error.hint}`;
    }
  }

  /** The program's output, or null if it fails. */
  async #ask(args: string[]): Promise<string | null> {
    const { ok, wasCutOff, stdout, stderr } = await probeAgent(this.#binary, args, this.#at.env);
    if (wasCutOff) throw new Undecided(`Unknown: \`${args.join(' ')}\` was cut off (${stderr}).`);
    return ok ? stdout.toString() : null;
  }
}
