// The Temporal server, as the orchestrator and the workers ask it about jobs.
import type { Connection, WorkflowClient } from '@temporalio/client';
import * as v from 'valibot';
import { type Attempts, AttemptsSchema, type Cluster } from '../registry/remote.ts';
import { ForksError, messageOf } from '../system/errors.ts';
import { parseJson } from '../system/records.ts';
import { connectionOptions } from './connection-options.ts';
import { type Order, WORKFLOW } from './protocol.ts';
import { assertInstalled } from './setup.ts';

const ANSWER_MS = 5000;
/** The workflow's start, its first task and a request to cancel. */
const EVENTS_BEFORE_ANY_WORKER = 3;

type Sdk = typeof import('@temporalio/client');

export interface Standing {
  state: 'untouched' | 'open' | 'completed' | 'gone';
  /** The attempt that is running or on offer. */
  attempt: number | null;
  /** From its worker's latest heartbeat. */
  heard: Attempts | null;
}

export class Server {
  readonly #sdk: Sdk;
  readonly #cluster: Cluster;
  readonly #connection: Connection;
  readonly #client: WorkflowClient;

  private constructor(sdk: Sdk, cluster: Cluster, connection: Connection) {
    this.#sdk = sdk;
    this.#cluster = cluster;
    this.#connection = connection;
    this.#client = new sdk.WorkflowClient({ connection, namespace: cluster.namespace });
  }

  static async connect(cluster: Cluster, env: NodeJS.ProcessEnv): Promise<Server> {
    assertInstalled('client');
    const sdk = await import('@temporalio/client');
    const options = { ...connectionOptions(cluster, env), connectTimeout: ANSWER_MS };
    const connection = await sdk.Connection.connect(options).catch((error: unknown) => {
      throw unreachable(cluster, error);
    });
    const server = new Server(sdk, cluster, connection);
    try {
      const { namespace } = cluster;
      await server.#ask(() => connection.workflowService.describeNamespace({ namespace }));
      return server;
    } catch (error) {
      await server.close();
      throw error;
    }
  }

  /** It can be repeated: an order is carried out once. */
  submit(order: Order): Promise<void> {
    return this.#ask(async () => {
      try {
        await this.#client.start(WORKFLOW, {
          workflowId: order.id,
          taskQueue: this.#cluster.queue,
          args: [order],
          workflowExecutionTimeout: order.longest_s * 1000,
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
        });
      } catch (error) {
        if (!(error instanceof this.#sdk.WorkflowExecutionAlreadyStartedError)) throw error;
      }
    });
  }

  async standing(id: string): Promise<Standing> {
    const found = await this.#askIfKnown(() => this.#client.getHandle(id).describe());
    if (found?.status.name !== 'RUNNING') {
      const state = found?.status.name === 'COMPLETED' ? 'completed' : 'gone';
      return { state, attempt: null, heard: null };
    }
    const [pending] = found.raw.pendingActivities ?? [];
    const details = pending?.heartbeatDetails?.payloads?.[0]?.data;
    const heard = v.safeParse(AttemptsSchema, parseJson(Buffer.from(details ?? []).toString()));
    return {
      state: found.historyLength > EVENTS_BEFORE_ANY_WORKER ? 'open' : 'untouched',
      attempt: pending ? Number(pending.activityId) : null,
      heard: heard.success ? heard.output : null,
    };
  }

  /** For a workflow that has completed. */
  async outcome(id: string): Promise<Attempts> {
    return v.parse(AttemptsSchema, await this.#ask(() => this.#client.getHandle(id).result()));
  }

  async cancel(id: string): Promise<void> {
    await this.#askIfKnown(() => this.#client.getHandle(id).cancel());
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #askIfKnown<T>(question: () => Promise<T>): Promise<T | null> {
    return this.#ask(() =>
      question().catch((error: unknown) => {
        if (error instanceof this.#sdk.WorkflowNotFoundError) return null;
        throw error;
      }),
    );
  }

  #ask<T>(question: () => Promise<T>): Promise<T> {
    return this.#connection.withDeadline(Date.now() + ANSWER_MS, question).catch((error) => {
      throw unreachable(this.#cluster, error);
    });
  }
}

function unreachable({ address, namespace }: Cluster, error: unknown): ForksError {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return new ForksError(
    'temporal_unreachable',
    `Temporal at ${address} (namespace ${namespace}) cannot be used: ${messageOf(cause)}`,
    'See that the server runs, and check --temporal, its namespace, TLS and TEMPORAL_API_KEY.',
  );
}
