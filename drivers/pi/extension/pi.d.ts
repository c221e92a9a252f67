// The part of pi's extension API that forks uses. pi supplies the module when it loads an extension.
declare module '@earendil-works/pi-coding-agent' {
  export interface Message {
    role: string;
    content: unknown;
    sections?: Record<string, string | null>;
    toolsAdded?: unknown[];
    toolsRemoved?: unknown[];
    timestamp: number;
  }

  export interface SpawnContext {
    command: string;
    cwd: string;
    env: NodeJS.ProcessEnv;
  }

  interface Context {
    cwd: string;
    model?: {
      provider: string;
      id: string;
      contextWindow: number;
      compat?: { supportsMidConvoSystemMessages?: boolean };
    };
    sessionManager: {
      getSessionId(): string;
      getEntries(): { customType?: string; data?: unknown }[];
    };
  }

  interface Events {
    session_start: unknown;
    cache_warming_decision: unknown;
    context_with_system: { messages: Message[] };
    before_provider_request: { payload: unknown };
    tool_call: { toolName: string; input: { path?: unknown } };
  }

  export interface ExtensionAPI {
    on<Name extends keyof Events>(
      name: Name,
      handler: (event: Events[Name], context: Context) => unknown,
    ): void;
    registerTool(tool: object): void;
    appendEntry(customType: string, data: unknown): void;
    getThinkingLevel(): string;
  }

  export function createBashToolDefinition(
    cwd: string,
    options: { spawnHook(context: SpawnContext): SpawnContext },
  ): object;
}
