import type { Approval } from '../../registry/running.ts';
import type { Billing, Profile } from '../../registry/session.ts';
import type { GivenSettings, JobSettings } from '../../registry/settings.ts';
import type { Kind, Lineage } from '../../registry/spec.ts';
import type { Access, SandboxSupport } from './access.ts';
import type { AgentEvent } from './events.ts';
import type { ProjectTrust, SettingsFiles } from './project.ts';
import type { SchemaNode } from './schema.ts';
import type { SessionStore } from './sessions.ts';

export type Env = NodeJS.ProcessEnv;

/** Everything that a driver needs to run its agent once. */
export interface Call extends Lineage {
  kind: Kind;
  /** The id proposed for a new session, or that of the resumed one. */
  sessionId: string;
  prompt: string;
  /** Packed text, sent before the prompt. The agent must not act on an `@path` inside it. */
  attachments?: string[];
  cwd: string;
  /** What the agent inherits from the job's launcher. */
  env: Env;
  /** The agent's own folder. */
  home: string;
  settings: JobSettings;
  /** What the agent may spend: the lesser of the job's budget and what is left of the run's. */
  budgetUsd: number | null;
  images: string[];
  access: Access;
  trust: ProjectTrust;
  /** Variables that tell `forks` that it runs inside this job. The agent's tools must get them. */
  marks: Record<string, string>;

  /** Where the driver may put files that the agent needs. */
  jobDir: string;
}

export interface Invocation {
  args: string[];
  /** Added to the scrubbed environment. */
  env: Record<string, string>;
  input: string;
  /** Shown with the job's result. */
  warnings?: string[];
}

/** What to write to the standard input of an agent that listens there while it works. */
export interface SteeringProtocol {
  /** The agent confirms the id with a `heard` event. */
  message(id: string, text: string, interrupts: boolean): string;
}

/** Likewise, for an agent that can wait there for leave to use a tool. */
export interface ApprovalProtocol {
  answer(approval: Approval, isAllowed: boolean): string;
}

export type Feature = keyof GivenSettings | 'image' | 'pin';

/** The files in which an agent tells what it does. */
export type EventSource = 'output' | 'transcript' | 'stderr';

/** Turns one line, by default of the output, into events. It may keep state, and must accept any text. */
export type LineReader = (line: string, source?: EventSource) => AgentEvent[];

/** What the installed binary accepts. Null where its help does not say. */
export interface Offer {
  permissionModes: string[] | null;
  efforts: string[] | null;
}

/** What the agent will find around it when it starts. */
export interface Surroundings {
  env: Env;
  cwd: string;
  /** `--trust-project` was given. */
  trustsProject?: boolean | undefined;
}

export interface ProjectSupport extends SettingsFiles {
  /** Whether the user has told the agent itself to trust this checkout. */
  isTrusted(surroundings: Surroundings): boolean;
  /** Names the project's settings that apply only with trust. */
  needingTrust(surroundings: Surroundings, profile: Profile): string[];
}

/** All that forks knows about one kind of agent. A driver describes calls; it never spawns. */
export interface Driver extends Partial<Capabilities> {
  name: string;
  title: string;
  /** The program's name on PATH. */
  program: string;
  installHint: string;
  /** The folder of the agent's settings and transcripts. */
  home(env: Env): string;
  billing(surroundings: Surroundings): Billing;
  /** A call that must come first and spends nothing. `invocation` gets its output. */
  preparation?(call: Call): Invocation | null;
  invocation(call: Call, prepared: string | null): Invocation;
  reader(call: Pick<Call, 'kind' | keyof Lineage>, env: Env): LineReader;
  findTranscript(home: string, sessionId: string): string | null;
  habits: Habits;
  models: Models;
  diagnosis: Diagnosis;
  /** Settings that it cannot honour and that belong to no capability, each with the reason. */
  lacks?: Partial<Record<Feature, string>>;
}

/** What an agent may be unable to do. features.ts says which flags need each. */
export interface Capabilities {
  /** Adopting a session that forks did not start. */
  sessions: SessionStore;
  steering: SteeringProtocol;
  approvals: ApprovalProtocol;
  pinning: {
    /** Why no pin can be set here, if none can. */
    obstacle(surroundings: Surroundings): string | null;
  };
  toolRules: {
    /** The tools that these deny rules would take away from the model, changing the prefix. */
    removedTools(rules: string[], tools: string[] | null): string[];
  };
  sandbox: SandboxSupport;
  project: ProjectSupport;
  /** Opening a session, or a branch of it, in the agent's own interface. */
  interactive: {
    args(profile: Profile, sessionId: string, branches: boolean): string[];
    env?(profile: Profile): Record<string, string>;
  };
}

/** The variables, files and processes that the agent has. */
export interface Habits {
  /** The variable that moves its home folder. */
  homeVariable: string;
  /** A variable that names the program's path, and comes before PATH. */
  programVariable?: string;
  /** A variable that is set in its shell. */
  shellMark: string;
  /** Whether a variable belongs to a running session of this agent, and must not be inherited. */
  isSessionVariable(name: string): boolean;
  /** The files in its home folder that can hold a key. */
  secretFiles: string[];
  /** Finds a tool call in the text of a transcript. */
  toolCall: RegExp;
  /** Command lines of daemons that it shares with its other sessions. */
  sharedDaemons?: RegExp[];
  /** What the reader must follow besides the output, where that does not say what was spent. */
  sideSources?: Exclude<EventSource, 'output'>[];
}

/** What can be told of its requests before it runs. Only a running agent can say for sure. */
export interface Models {
  likely(surroundings: Surroundings, requested: string | null): string;
  /** The service tier of a new session, if that is not the standard one. */
  likelyServiceTier?(surroundings: Surroundings): string | undefined;
  /** The context window that it uses, which may be smaller than the provider's. */
  likelyWindow(surroundings: Surroundings, requested: string | null): number;
  /** Names that stand for a model which only the agent can resolve. */
  aliases?: string[];
  /** The lifetime of a cache entry, where it cannot be chosen. */
  cacheTtlS?: number;
  /** Named values that shape the cached prefix and cannot be pinned. They are stored hashed. */
  prefixInputs?(surroundings: Surroundings, profile: Profile): Record<string, string>;
  /** Rewrites a JSON Schema into a form that the agent's API takes, or throws why it cannot. Absent if it sends none. */
  fitSchema?(schema: SchemaNode): Promise<SchemaNode>;
}

/** How to tell whether an installation will work. */
export interface Diagnosis {
  /** The oldest version that is known to keep the cache. */
  oldestVersion: string;
  /** How to get the help of a headless call, the flags that it must list, and what it offers. */
  help: { args: string[]; neededFlags: string[]; parse(help: string): Offer };
  /** Arguments that succeed only if the agent has credentials, or null if it plainly has. */
  login(surroundings: Surroundings): { args: string[] | null; hint: string };
  warnings(surroundings: Surroundings, model: string | null): string[];
  /** Why the agent would ignore the permission rules that forks gives it, if it would. */
  policyWarning?(surroundings: Surroundings): string | null;
}
