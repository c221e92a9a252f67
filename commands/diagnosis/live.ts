// `doctor --live`: measures on the user's own account what a simulator cannot.

import { driverNamed } from '../../drivers/catalog.ts';
import { checkoutTop } from '../../registry/checkout.ts';
import { roundUsd } from '../../registry/prices.ts';
import type { Result } from '../../registry/result.ts';
import { describeBilling } from '../../registry/session.ts';
import { readSettings } from '../../registry/settings.ts';
import { assertPriced } from '../../supervisor/plan/checks.ts';
import { ForksError, usageError } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { isInsideFork } from '../core/command.ts';
import type { OpenRun } from '../core/open-run.ts';
import { profileOf } from '../input/base-settings.ts';
import { LiveJobs } from './live-jobs.ts';
import { CAP_USD, type LiveInput, type LiveReport, type LiveStep } from './live-report.ts';

/** A provider may round what it reads down to whole blocks. */
const ROUNDING_TOKENS = 256;
const MAX_DETAIL = 300;

interface Finding {
  ok: boolean | null;
  detail: string;
  result?: Result;
}

/** Null without `--live`. */
export async function liveReport(opened: OpenRun, input: LiveInput): Promise<LiveReport | null> {
  if (!input.live) {
    if (input.driver === undefined && input.model === undefined) return null;
    throw usageError('doctor', '--driver and --model need --live.');
  }
  if (isInsideFork(opened.context)) {
    throw new ForksError(
      'child_refused',
      '`forks doctor --live` spends, so it does not work inside a fork.',
      'Leave out --live.',
    );
  }
  const jobs = new LiveJobs(opened, `doctor-${Date.now().toString(36)}`);
  try {
    return await measure(opened, input, jobs);
  } finally {
    await jobs.close();
  }
}

async function measure(opened: OpenRun, input: LiveInput, jobs: LiveJobs): Promise<LiveReport> {
  const profile = await smallProfile(opened, input);
  assertPriced(opened.run, { max_budget_usd: CAP_USD }, profile);
  const { name: base, result: training } = await jobs.train('base', profile, false);
  const trained = failureOf(training) ?? { ok: true, detail: 'The base was written.' };
  const steps = [stepOf('train', { ...trained, result: training }, jobs.spentUsd)];

  const step = async (name: LiveStep['name'], test: () => Promise<Finding>) => {
    // Without a plain hit, each further test would only pay for the base again.
    const blocker = steps.slice(0, 2).find(({ ok }) => !ok);
    const before = jobs.spentUsd;
    const finding = blocker ? untried(`It needs "${blocker.name}" to pass.`) : await tried(test);
    const after = jobs.spentUsd;
    steps.push(stepOf(name, finding, before === null || after === null ? null : after - before));
  };
  await step('hit', async () => hitOf(await jobs.fork(base, 'hit'), 'A fork'));
  await step('worktree', async () =>
    hitOf(await jobs.fork(base, 'worktree', true), 'A fork in a worktree'),
  );
  await step('revival', async () => {
    const failure = failureOf(await jobs.revive(base));
    return failure ?? hitOf(await jobs.fork(base, 'revived'), 'A fork after a revival');
  });
  await step('pin', async () => {
    const { name, result } = await jobs.train('pinned', profile, true);
    const faultOf = () => {
      const { pin_failure: failure, profile: pinned } = jobs.base(name);
      return failure || !pinned.pins ? { ok: false, detail: failure ?? 'No pin was set.' } : null;
    };
    const failure = failureOf(result) ?? faultOf();
    if (failure) return failure;
    const hit = hitOf(await jobs.fork(name, 'pin'), 'A fork of a pinned base');
    return { ...hit, ...faultOf() };
  });

  const { billing, provenance, head } = jobs.base(base);
  return {
    cap_usd: CAP_USD,
    spent_usd: jobs.spentUsd,
    driver: profile.driver,
    agent_version: provenance.agent_version,
    model: training.model,
    billing: describeBilling(billing),
    platform: `${process.platform} ${process.arch}, Node ${process.version}`,
    granted_ttl_s: head?.granted_ttl_s ?? null,
    steps,
  };
}

/** The run's own agent and model, with as short a system prompt as that agent allows. */
function smallProfile({ run, context }: OpenRun, input: LiveInput) {
  const saved = readSettings(run);
  const driver = driverNamed(input.driver ?? saved.driver);
  const own =
    driver.name === saved.driver
      ? saved
      : { ...saved, binary: undefined, model: undefined, effort: undefined };
  const settings = {
    ...own,
    driver: driver.name,
    model: input.model ?? own.model,
    tools: driver.lacks?.tools ? undefined : ['Read'],
    agent: undefined,
    json_schema: undefined,
    mcp_config: undefined,
    disallowed_tools: [],
  };
  return profileOf(settings, checkoutTop(context.cwd) ?? context.cwd, context);
}

/** A test that forks refuses to start, for want of git, money or a feature, has not failed. */
async function tried(test: () => Promise<Finding>): Promise<Finding> {
  try {
    return await test();
  } catch (error) {
    if (!(error instanceof ForksError)) throw error;
    if (error.code === 'not_a_repository' || error.code === 'no_commit') {
      return untried('It needs a git repository with a commit.');
    }
    return untried(error.code === 'unsupported' ? error.message : `${error.message} ${error.hint}`);
  }
}

function untried(detail: string): Finding {
  return { ok: null, detail };
}

/** Stricter than a verdict, as most of so small a base is the agent's own prompt. */
function hitOf(result: Result, subject: string): Finding {
  const { read_tokens: read, base_tokens: base } = result.cache;
  const failure = failureOf(result);
  if (failure) return failure;
  if (read === null || base === null) return untried('The provider gave no token counts.');
  const ok = read >= base - ROUNDING_TOKENS;
  return { ok, result, detail: `${subject} ${ok ? 'read' : 'did not read'} the whole base.` };
}

function failureOf(result: Result): Finding | null {
  if (result.status === 'ok') return null;
  const cause = [result.reason ?? result.status, result.reason_detail].filter(Boolean).join(': ');
  return { ok: false, result, detail: `${result.job} failed (${cause}).` };
}

function stepOf(name: LiveStep['name'], finding: Finding, costUsd: number | null): LiveStep {
  const cache = finding.result?.cache;
  return {
    name,
    ok: finding.ok,
    detail: oneLine(finding.detail, MAX_DETAIL),
    base_tokens: cache?.base_tokens ?? null,
    read_tokens: cache?.read_tokens ?? null,
    written_tokens: cache?.written_tokens ?? null,
    cost_usd: costUsd === null ? null : roundUsd(costUsd),
  };
}
