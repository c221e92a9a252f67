import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import * as v from 'valibot';
import type { Cluster } from '../registry/remote.ts';
import { digest } from '../system/digest.ts';
import { createOnce } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { type ActivityContext, AttemptActivity, LOOK_MS } from './attempt-activity.ts';
import { connectionOptions } from './connection-options.ts';
import { Exchange } from './exchange.ts';
import { reviewAttempts } from './housekeeping.ts';
import { AssignmentSchema } from './protocol.ts';
import { Server } from './server.ts';
import { assertInstalled } from './setup.ts';

export interface WorkerOptions {
  cluster: Cluster;
  repo: string;
  host: string;
  slots: number;
  binary: string | undefined;
  worktreeDir?: string | undefined;
  env: NodeJS.ProcessEnv;
  onReady(): void;
}

/** Takes jobs until SIGINT or SIGTERM. Those that are running go on, for its successor to find. */
export async function serve(options: WorkerOptions): Promise<void> {
  const { cluster, env, slots } = options;
  // After a global install, the SDK's other packages can be found only from its own folder.
  const fromSdk = createRequire(assertInstalled('worker', 'client'));
  await new Exchange(cluster.exchange, options.repo, env).assertReachable();
  const server = await Server.connect(cluster, env);
  const context = openWorker(options);

  const { DefaultLogger, NativeConnection, Runtime, Worker } = await import('@temporalio/worker');
  const { Context }: typeof import('@temporalio/activity') = fromSdk('@temporalio/activity');
  const sdkFolder = join(fromSdk.resolve('@temporalio/workflow/package.json'), '../../..');
  Runtime.install({ logger: new DefaultLogger('WARN'), shutdownSignals: [] });
  const attend = (given: unknown) =>
    new AttemptActivity(context, v.parse(AssignmentSchema, given), Context.current()).attend();
  const common = {
    connection: await NativeConnection.connect(connectionOptions(cluster, env)),
    namespace: cluster.namespace,
    activities: { attend },
    // The activity spaces its own heartbeats, and one with news must not be held back.
    maxHeartbeatThrottleInterval: LOOK_MS * 2,
  };
  const forNewJobs = await Worker.create({
    ...common,
    taskQueue: cluster.queue,
    maxConcurrentActivityTaskExecutions: slots,
    workflowsPath: packagePath('cluster/workflow.js'),
    // A cached workflow would wait for this worker when it is the one that has gone.
    maxCachedWorkflows: 0,
    bundlerOptions: {
      webpackConfigHook(config) {
        config.resolve?.modules?.push(sdkFolder);
        return config;
      },
    },
  });
  const forOwnJobs = await Worker.create({ ...common, taskQueue: context.ownQueue });

  const closing = new AbortController();
  // Not left to the SDK: it drops its listeners, and then those of signal-exit end us at once.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      if (closing.signal.aborted) process.exit(1);
      closing.abort();
      for (const worker of [forOwnJobs, forNewJobs]) worker.shutdown();
    });
  }
  const housekeeping = reviewAttempts(context, server, closing.signal);
  try {
    const running = Promise.all([forNewJobs.run(), forOwnJobs.run()]);
    options.onReady();
    await running;
  } finally {
    closing.abort();
    await housekeeping;
    await server.close();
  }
}

/** Its name is kept in the clone, so a worker that is started there again is the same worker. */
function openWorker(options: WorkerOptions): ActivityContext {
  const { cluster, repo, host, binary, worktreeDir, env } = options;
  // Another server would not know these attempts, and they would be removed.
  const label = digest(`${cluster.address} ${cluster.namespace}`, 8);
  const folder = join(repo, '.forks', `.worker-${label}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  createOnce(join(folder, '.gitignore'), '*\n');
  createOnce(join(folder, 'name'), randomUUID());
  const forJobs = Object.entries(env).filter(([name]) => !/^TEMPORAL_(API_KEY|TLS_)/.test(name));
  return {
    repo,
    folder,
    binary,
    worktreeDir,
    host,
    env: Object.fromEntries(forJobs),
    ownQueue: `forks-worker-${readFileSync(join(folder, 'name'), 'utf8')}`,
    exchange: new Exchange(cluster.exchange, repo, env),
  };
}
