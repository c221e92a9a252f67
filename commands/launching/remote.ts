// What commands check about jobs that run on other machines.

import { clusterOf } from '../../cluster/setup.ts';
import { mainCheckoutTop } from '../../registry/checkout.ts';
import { nameOf } from '../../registry/names.ts';
import type { Run } from '../../registry/run.ts';
import { selectBase } from '../../registry/select.ts';
import type { Profile } from '../../registry/session.ts';
import { type JobSettings, readSettings } from '../../registry/settings.ts';
import { isRemote, readSpec } from '../../registry/spec.ts';
import { notRemotely } from '../../supervisor/plan/later-jobs.ts';
import type { Submission } from '../../supervisor/plan/submit.ts';
import { ForksError } from '../../system/errors.ts';
import type { OpenRun } from '../core/open-run.ts';

/** Refuses remote jobs that could not work, before any is queued. */
export async function assertSendable(
  { run, context }: OpenRun,
  profile: Profile,
  jobs: JobSettings[],
): Promise<void> {
  const remote = jobs.filter((settings) => settings.remote);
  if (remote.length === 0) return;
  if (remote.some(({ ask }) => ask)) throw notRemotely('No answer to --ask can reach a worker.');
  if (profile.mcp_config !== null) {
    throw notRemotely("The base's --mcp-config may hold secrets, so it is not sent to workers.");
  }
  if (profile.keeps_user_mcp) {
    throw notRemotely("The base's session uses your MCP servers, which a worker does not have.");
  }
  const cluster = clusterOf(readSettings(run));
  const { Exchange } = await import('../../cluster/exchange.ts');
  const { Server } = await import('../../cluster/server.ts');
  const repo = mainCheckoutTop(profile.cwd) ?? profile.cwd;
  await new Exchange(cluster.exchange, repo, context.env).assertReachable();
  await (await Server.connect(cluster, context.env)).close();
}

export async function assertAllSendable(opened: OpenRun, jobs: Submission[]): Promise<void> {
  const remote = jobs.map(({ spec }) => spec).filter(({ settings }) => settings.remote);
  for (const base of new Set(remote.map((spec) => spec.base))) {
    const settings = remote.filter((spec) => spec.base === base).map((spec) => spec.settings);
    await assertSendable(opened, selectBase(opened.run, base).profile, settings);
  }
}

export function assertLocal(run: Run, job: string, wish: string): void {
  const spec = readSpec(run, job);
  if (!spec || !isRemote(spec)) return;
  throw new ForksError(
    'unsupported',
    `${job} is a remote job, which cannot ${wish}.`,
    `Once it has ended, use \`forks continue ${nameOf(job)}\`.`,
  );
}
