// The little that we use of the Temporal SDK, which is not installed by default.
// `npm run test:cluster` checks the same code against the SDK's own types.

declare module '@temporalio/client' {
  interface ConnectionOptions {
    address: string;
    apiKey?: string;
    tls?:
      | boolean
      | {
          serverNameOverride?: string;
          serverRootCACertificate?: Uint8Array;
          clientCertPair?: { crt: Uint8Array; key: Uint8Array };
        };
    connectTimeout?: number;
  }
  class Connection {
    static connect(options: ConnectionOptions): Promise<Connection>;
    workflowService: { describeNamespace(request: { namespace: string }): Promise<unknown> };
    withDeadline<T>(deadline: number, work: () => Promise<T>): Promise<T>;
    close(): Promise<void>;
  }
  interface PendingActivity {
    activityId?: string | null;
    heartbeatDetails?: { payloads?: { data?: Uint8Array | null }[] | null } | null;
  }
  interface WorkflowHandle {
    describe(): Promise<{
      status: { name: string };
      historyLength: number;
      raw: { pendingActivities?: PendingActivity[] | null };
    }>;
    result(): Promise<unknown>;
    cancel(): Promise<unknown>;
  }
  class WorkflowClient {
    constructor(options: { connection: Connection; namespace: string });
    start(
      type: string,
      options: {
        workflowId: string;
        taskQueue: string;
        args: unknown[];
        workflowExecutionTimeout: number;
        workflowIdReusePolicy: 'REJECT_DUPLICATE';
      },
    ): Promise<unknown>;
    getHandle(id: string): WorkflowHandle;
  }
  class WorkflowNotFoundError extends Error {}
  class WorkflowExecutionAlreadyStartedError extends Error {}
}

declare module '@temporalio/worker' {
  import type { ConnectionOptions } from '@temporalio/client';

  class NativeConnection {
    static connect(options: ConnectionOptions): Promise<NativeConnection>;
    close(): Promise<void>;
  }
  class DefaultLogger {
    constructor(level: 'WARN');
  }
  const Runtime: { install(options: { logger: DefaultLogger; shutdownSignals: [] }): unknown };
  interface WebpackConfig {
    resolve?: { modules?: string[] };
  }
  class Worker {
    static create(options: {
      connection: NativeConnection;
      namespace: string;
      taskQueue: string;
      activities: object;
      maxHeartbeatThrottleInterval: number;
      maxConcurrentActivityTaskExecutions?: number;
      maxCachedWorkflows?: number;
      workflowsPath?: string;
      bundlerOptions?: { webpackConfigHook(config: WebpackConfig): WebpackConfig };
    }): Promise<Worker>;
    run(): Promise<void>;
    shutdown(): void;
  }
}

declare module '@temporalio/activity' {
  class Context {
    static current(): Context;
    readonly cancellationSignal: AbortSignal;
    readonly cancellationDetails: { cancelRequested: boolean } | undefined;
    heartbeat(details: unknown): void;
  }
}

declare module '@temporalio/workflow' {
  function scheduleActivity<Result>(
    type: string,
    args: unknown[],
    options: {
      activityId: string;
      taskQueue?: string;
      startToCloseTimeout: number;
      scheduleToStartTimeout?: number;
      heartbeatTimeout: number;
      retry: { maximumAttempts: number };
      cancellationType: 'WAIT_CANCELLATION_COMPLETED';
      allowEagerDispatch: boolean;
    },
  ): Promise<Result>;
  const CancellationScope: { current(): { consideredCancelled: boolean } };
  class ActivityFailure extends Error {}
  class TimeoutFailure extends Error {
    readonly timeoutType: string | undefined;
    readonly lastHeartbeatDetails: unknown;
  }
}
